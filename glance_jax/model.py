"""GlanceNet on a pretrained trunk: one pass, one grid, one box for each cell."""

from dataclasses import dataclass
from typing import ClassVar

import flax.linen as nn
from jaxtyping import Array, Real

from glance_jax.grid import Grid, predict_grid
from vision_jax import dinov2
from vision_jax.layers import ConvNorm, repeat_twice
from vision_jax.mobilenet import MobileNet, check_size

STRIDE = 16


@dataclass(frozen=True)
class GlanceConfig:
    """What a detector's weights do not say about it.

    Attributes:
        classes: Their names, in the order of the outputs. Training takes them from the data.
        size: The side of the square canvas, a multiple of 32.
        width: Channels in the head.
        depth: 3x3 convolutions in the head.
        frozen: Trunk levels that are not trained. Three is everything down to stride 8.
        mimic: The weight of a loss that has each cell predict DINOv2's features as well.
        min_score: The default score threshold. Training chooses it on held-out photos.
    """

    part: ClassVar[str] = "glance"
    kind: ClassVar[str] = "glance"

    classes: tuple[str, ...] = ()
    size: int = 320
    width: int = 112
    depth: int = 2
    frozen: int = 3
    mimic: float = 0.0
    min_score: float = 0.5

    def __post_init__(self) -> None:
        check_size(self.size)

    def module(self) -> nn.Module:
        """The network."""
        return GlanceNet(self)


class GlanceNet(nn.Module):
    """Each cell predicts its distance to four box sides, and a logistic score for each class."""

    config: GlanceConfig

    @nn.compact
    def __call__(self, canvas: Real[Array, "b h w 3"], train: bool = False) -> Grid:
        width = self.config.width
        *_, fine, _, coarse = MobileNet(frozen=self.config.frozen, name="trunk")(canvas, train)
        # The whole scene tells a boat from a bus at almost no cost.
        scene = nn.Dense(width, kernel_init=nn.initializers.zeros, name="scene")(
            coarse.mean((1, 2))
        )
        coarse = ConvNorm(width, name="reduce")(coarse, train)
        coarse += ConvNorm(width, 3, name="context")(coarse + scene[:, None, None], train)
        x = repeat_twice(coarse) + ConvNorm(width, name="lateral")(fine, train)
        for index in range(self.config.depth):
            x += ConvNorm(width, 3, name=f"head_{index}")(x, train)
        grid = predict_grid(x, self.config.classes, STRIDE)
        if not self.config.mimic:
            return grid
        mimic = nn.Dense(dinov2.WIDTH, kernel_init=nn.initializers.zeros, name="mimic")
        return grid._replace(features=mimic(x.reshape(-1, width)).reshape(*x.shape[:3], -1))
