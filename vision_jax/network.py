"""A network as one value: its config, its variables and, for a head, the trunk below it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import jax

from vision_jax import dinov2
from vision_jax.mobilenet import with_pretrained_trunk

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


def initial(config: Any, key: jax.Array) -> Network[Any]:
    """A network of this config before training: random, but for any MobileNet trunk in it."""
    blank = dinov2.blank(config.size)
    variables = jax.jit(config.module().init)(key, blank if is_head(config) else blank.rgb)
    pretrained = "trunk" in variables["params"]
    return Network(config, with_pretrained_trunk(variables) if pretrained else variables)
