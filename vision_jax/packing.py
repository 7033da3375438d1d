"""A network's hundreds of small arrays as one, since a call pays for each array that it is given.

Matrices stay apart: XLA would copy each out of the pack before it multiplied by it.
"""

import math
from operator import is_
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import jax
import numpy as np

from vision_jax.network import Network

Weights: TypeAlias = tuple[jax.Array | None, list[Any]]


class Layout(NamedTuple):
    """A network's structure, and the shape of each leaf that is in the pack; None for the rest."""

    structure: Any
    shapes: tuple[tuple[int, ...] | None, ...]

    def unpacked(self, weights: Weights) -> Any:
        """The network again. Inside `jit` the slices cost nothing."""
        pack, apart, start, leaves = weights[0], iter(weights[1]), 0, []
        for shape in self.shapes:
            if pack is None or shape is None:
                leaves.append(next(apart))
            else:
                part = jax.lax.slice(pack, (start,), (start := start + math.prod(shape),))
                leaves.append(jax.lax.reshape(part, shape))
        return self.structure.unflatten(leaves)


_packs: WeakKeyDictionary[Network[Any], tuple[list[Any], Layout, Weights]] = WeakKeyDictionary()


def packed(network: Network[Any] | None) -> tuple[Layout, Weights]:
    """It is packed once, and again if a leaf has been replaced."""
    leaves, structure = jax.tree.flatten(network)
    if network is None:
        return Layout(structure, ()), (None, [])
    known = _packs.get(network)
    if not (known and len(known[0]) == len(leaves) and all(map(is_, known[0], leaves))):
        layout = Layout(structure, tuple(leaf.shape if _fits(leaf) else None for leaf in leaves))
        small = [np.asarray(leaf).ravel() for leaf in leaves if _fits(leaf)]
        pack = jax.device_put(np.concatenate(small)) if small else None
        apart = [leaf for leaf in leaves if not _fits(leaf)]
        known = _packs[network] = leaves, layout, (pack, apart)
    return known[1:]


def _fits(leaf: Any) -> bool:
    """Vectors and depthwise kernels. A NumPy array stays apart, as it can be changed in place."""
    return isinstance(leaf, jax.Array) and leaf.dtype == "f" and leaf.shape[-2:-1] in ((), (1,))
