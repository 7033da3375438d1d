"""The accurate detector: a small head on the frozen DINOv2, with one box for each patch."""

from dataclasses import dataclass
from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from glance_jax.grid import Grid, predict_grid
from glance_jax.votes import Votes
from vision_jax import dinov2
from vision_jax.layers import ConvNorm, repeat_twice

GROUPINGS = 2


@dataclass(frozen=True)
class AccurateGlanceConfig:
    """What the accurate detector's weights do not say about it.

    Attributes:
        classes: Their names, in the order of the outputs. Training takes them from the data.
        size: The side of the square canvas, a multiple of 28.
        width: Channels in the head's convolutions.
        dropout: The share of the trunk's channels that training hides.
        votes: Whether the patches of one object pool their boxes.
        min_score: The default score threshold. Training chooses it on held-out photos.
    """

    part: ClassVar[str] = "glance"
    kind: ClassVar[str] = "glance_dinov2"

    classes: tuple[str, ...] = ()
    size: int = 420
    width: int = 96
    dropout: float = 0.1
    votes: bool = False
    min_score: float = 0.5

    def __post_init__(self) -> None:
        dinov2.check_size(self.size)

    def module(self) -> nn.Module:
        """The head."""
        return AccurateGlanceNet(self)


class AccurateGlanceNet(nn.Module):
    """The trunk knows what a patch shows. The head has to find where that object ends."""

    config: AccurateGlanceConfig

    @nn.compact
    def __call__(self, seen: dinov2.Seen, train: bool = False) -> Grid:
        width = self.config.width
        maps = nn.Dropout(self.config.dropout, (1, 2), deterministic=not train)(seen.maps(last=2))
        patches = ConvNorm(2 * width, name="project")(maps, train)
        extents = _extents(nn.Dense(2 * GROUPINGS * 32, name="grouping")(patches))
        x = ConvNorm(width, name="reduce")(patches, train)
        x += ConvNorm(width, relu=False, name="extents")(extents, train)
        coarse = ConvNorm(width, 3, name="down")(nn.avg_pool(x, (2, 2), (2, 2)), train)
        for index in range(2):
            coarse += ConvNorm(width, 3, name=f"context_{index}")(coarse, train)
        x += repeat_twice(coarse)
        for index in range(2):
            x += ConvNorm(width, 3, name=f"head_{index}")(x, train)
        x = jnp.concatenate([x, patches], -1)
        grid = predict_grid(x, self.config.classes, dinov2.PATCH)
        return (
            Votes(name="votes")(grid, x.reshape(len(x), -1, 3 * width))
            if self.config.votes
            else grid
        )


def _extents(codes: Float[Array, "b rows columns c"]) -> Float[Array, "b rows columns e"]:
    """Where the patches that each patch attends to lie, and how far they spread.

    If those are the rest of its object, this is its box, however large: a convolution sees too
    little to say so.
    """
    batch, rows, columns, _ = codes.shape
    query, key = codes.reshape(batch, rows * columns, 2, GROUPINGS, -1).transpose(2, 0, 3, 1, 4)
    places = np.float32(np.mgrid[:rows, :columns].reshape(2, -1).T - (rows - 1) / 2)
    attention = nn.softmax(query / np.sqrt(query.shape[-1]) @ key.mT)
    mean, square = jnp.split(attention @ np.hstack([places, places**2]), 2, axis=-1)
    offset, reach = mean - places, jnp.sqrt(3 * jnp.maximum(square - mean**2, 0) + 0.25)
    sides = jnp.arcsinh(jnp.concatenate([reach - offset, reach + offset], axis=-1))
    return sides.swapaxes(1, 2).reshape(batch, rows, columns, -1)
