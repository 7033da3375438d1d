"""A network in few arrays, since a call pays for each one that it is given.

Norms are folded into kernels, and small arrays are packed into one. Matrices stay apart: XLA would
copy each out of the pack before it multiplied by it.
"""

import dataclasses
import math
from operator import is_
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import jax
import numpy as np

from vision_jax.layers import folded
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
    """A network is packed once, and again if a leaf has been replaced."""
    leaves, structure = jax.tree.flatten(network)
    known = None if network is None else _packs.get(network)
    if known and len(known[0]) == len(leaves) and all(map(is_, known[0], leaves)):
        return known[1:]
    # A NumPy array can be changed in place, so no copy of one is kept.
    if network is None or not all(isinstance(leaf, jax.Array) for leaf in leaves):
        return Layout(structure, (None,) * len(leaves)), (None, leaves)
    variables = folded(jax.tree.map(np.asarray, network.variables))
    fewer, structure = jax.tree.flatten(dataclasses.replace(network, variables=variables))
    layout = Layout(structure, tuple(leaf.shape if _fits(leaf) else None for leaf in fewer))
    pack = np.concatenate(
        [np.zeros(0, np.float32), *(np.asarray(x).ravel() for x in fewer if _fits(x))]
    )
    weights = jax.device_put((pack, [x for x in fewer if not _fits(x)]), leaves[0].sharding)
    _packs[network] = leaves, layout, weights
    return layout, weights


def _fits(leaf: Any) -> bool:
    """Vectors and depthwise kernels."""
    return leaf.dtype == np.float32 and leaf.shape[-2:-1] in ((), (1,))
