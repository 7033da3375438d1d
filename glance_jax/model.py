"""GlanceNet on a pretrained trunk: one pass, one grid, one box for each cell."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Real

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


class Grid(NamedTuple):
    """Every cell's prediction, in canvas pixels. The optional fields are for training alone."""

    boxes: Float[Array, "*b cells 4"]
    logits: Float[Array, "*b cells classes"]
    centres: Float[Array, "*b cells 2"]
    features: Float[Array, "*b rows columns d"] | None = None
    drafts: Float[Array, "*b cells 4"] | None = None
    log_precision: Float[Array, "*b cells 4"] | None = None

    @property
    def scores(self) -> Float[Array, "*b cells classes"]:
        """In 0..1."""
        return nn.sigmoid(self.logits)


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


def predict_grid(
    x: Float[Array, "b rows columns c"], classes: tuple[str, ...], stride: int
) -> Grid:
    """Adds the last layer to the module that calls it, and decodes its outputs."""
    batch, rows, columns, _ = x.shape
    x = x.reshape(batch, rows * columns, -1)
    small = nn.initializers.normal(0.01)
    rare = nn.initializers.constant(-5.5)  # Nearly every cell is background.
    logits = nn.Dense(len(classes), kernel_init=small, bias_init=rare, name="classes")(x)
    log_reach = nn.Dense(4, kernel_init=nn.initializers.zeros, name="sides")(x)
    reach = 3 * stride * jnp.exp(jnp.minimum(log_reach / 2, 4))
    xy = stride * (np.mgrid[:rows, :columns][::-1].reshape(2, -1).T + 0.5)
    centres = jnp.broadcast_to(jnp.float32(xy), (batch, rows * columns, 2))
    boxes = jnp.concatenate([centres - reach[..., :2], centres + reach[..., 2:]], axis=-1)
    return Grid(boxes, logits, centres)
