"""A network as one value: its config, its variables and, for a head, the trunk below it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from vision_jax import dinov2
from vision_jax.errors import InputError
from vision_jax.mobilenet import pretrained_trunk

ConfigT = TypeVar("ConfigT")


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Network(Generic[ConfigT]):
    """A pytree whose leaves are Flax variables.

    The config is static. Its class names the `kind` of network, and the `part` that it can play.
    A head's `trunk` is the frozen DINOv2, which all heads share and no weight file holds.
    """

    config: ConfigT = dataclasses.field(metadata={"static": True})
    variables: Mapping[str, Any] = dataclasses.field(repr=False)
    trunk: Mapping[str, Any] | None = dataclasses.field(default=None, repr=False)

    def __call__(self: "Network[Any]", rgb: Any) -> Any:
        """The outputs for a batch of RGB images in 0..255."""
        inputs = dinov2.see(self.trunk, rgb) if self.trunk else rgb
        return self.config.module().apply(self.variables, inputs)


def is_head(config: Any) -> bool:
    """Whether this kind of network runs on the frozen DINOv2."""
    return bool(config.kind.endswith("_dinov2"))


def initial(config: Any, key: jax.Array, start: Network[Any] | None = None) -> Network[Any]:
    """A network of this config before training.

    It has each of `start`'s variables that fits, or else ImageNet's in any MobileNet trunk. The
    rest is random.
    """
    blank = dinov2.blank(config.size)
    init = jax.jit(lambda key: config.module().init(key, blank if is_head(config) else blank.rgb))
    shapes = init.eval_shape(key)
    known = _inherited(start, config) if start else pretrained_trunk(shapes)
    leaves = {
        path: known[path]
        for path, leaf in flatten_dict(shapes).items()
        if path in known and known[path].shape == leaf.shape
    }

    @jax.jit  # Each draw that is left out saves time in compiling.
    def rest(key: jax.Array) -> dict[Any, Any]:
        return {path: leaf for path, leaf in flatten_dict(init(key)).items() if path not in leaves}

    return Network(config, unflatten_dict(leaves | rest(key)))


def blended(network: Network[Any], start: Network[Any], share: float) -> Network[Any]:
    """The network moved by this share of the way back to the one that its training started from."""
    leaves, others = (flatten_dict(dict(one.variables)) for one in (network, start))
    kinds = {(one.config.kind, getattr(one.config, "classes", ())) for one in (network, start)}
    if len(kinds) > 1 or any(np.shape(leaves.get(path)) != x.shape for path, x in others.items()):
        raise InputError("Only networks with the same layers and classes can be blended.")
    leaves |= {path: (1 - share) * leaves[path] + share * x for path, x in others.items()}
    return dataclasses.replace(network, variables=unflatten_dict(leaves))


def _inherited(start: Network[Any], config: Any) -> dict[Any, Any]:
    """A new class begins as the mean of the old ones, which knows where objects are."""
    names, known = (getattr(one, "classes", ()) for one in (config, start.config))
    columns = [known.index(name) if name in known else -1 for name in names]
    return {
        path: np.concatenate([leaf, leaf.mean(-1, keepdims=True)], axis=-1)[..., columns]
        if "classes" in path
        else leaf
        for path, leaf in flatten_dict(dict(start.variables)).items()
    }
