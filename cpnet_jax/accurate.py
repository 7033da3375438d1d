"""The accurate shadow network: CPNet's context-preserving decoder on the frozen DINOv2."""

from dataclasses import dataclass
from typing import ClassVar

import flax.linen as nn
import jax
from jaxtyping import Array, Float

from cpnet_jax.model import Contracting, Expanding, check_prediction
from vision_jax import dinov2
from vision_jax.layers import Conv, ConvNorm, max_pool


@dataclass(frozen=True)
class AccurateShadowConfig:
    """What the accurate shadow network's weights do not say about it.

    Attributes:
        size: The side of the square that training sees, a multiple of 28.
        scales: The sides of the squares that prediction runs at.
        merge: How their maps are merged: "or" or "mean".
        threshold: The probability above which a pixel is shadow.
        width: Channels after the stem.
        dropout: The share of the trunk's channels that training hides.
        composite_share: The share of training examples that get synthetic shadows as well.
    """

    part: ClassVar[str] = "shadow"
    kind: ClassVar[str] = "cpnet_dinov2"

    size: int = 308
    scales: tuple[int, ...] = (308,)
    merge: str = "mean"
    threshold: float = 0.5
    width: int = 8
    dropout: float = 0.3
    composite_share: float = 0.15

    def __post_init__(self) -> None:
        for size in (self.size, *self.scales):
            dinov2.check_size(size)
        check_prediction(self)

    def module(self) -> nn.Module:
        """The head."""
        return AccurateShadowNet(self)


class AccurateShadowNet(nn.Module):
    """The trunk stands in for the deep blocks. Two shallow ones keep the edges for the decoder."""

    config: AccurateShadowConfig

    @nn.compact
    def __call__(self, seen: dinov2.Seen, train: bool = False) -> Float[Array, "b t t"]:
        width = self.config.width
        maps = nn.Dropout(self.config.dropout, (1, 2), deterministic=not train)(seen.maps())
        batch, rows, columns, _ = maps.shape
        rgb = jax.image.resize(seen.rgb / 255, (batch, 8 * rows, 8 * columns, 3), "linear")
        fine = Contracting(name="contracting_1")(
            ConvNorm(width, 3, 2, name="stem")(rgb, train), train
        )
        middle = Contracting(name="contracting_2")(max_pool(fine), train)
        x = ConvNorm(8 * width, name="project")(maps, train)
        x += ConvNorm(8 * width, name="join")(max_pool(middle), train)
        x += ConvNorm(8 * width, 3, name="bridge")(x, train)
        # The patches' own verdict goes straight out, so that the decoder need learn only edges.
        coarse = jax.image.resize(nn.Dense(1, name="patches")(x), (*fine.shape[:3], 1), "linear")
        for number, skip in enumerate((middle, fine), 1):
            x = Expanding(name=f"expanding_{number}")(x, skip, train)
        return (coarse + Conv(1, name="logit")(x))[..., 0]
