"""The fast shadow network: CPNet's context-preserving decoder on MobileNetV4."""

from dataclasses import dataclass
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Real

from cpnet_jax.model import Expanding, check_prediction
from vision_jax.layers import ConvNorm
from vision_jax.mobilenet import MobileNet, check_size


@dataclass(frozen=True)
class FastShadowConfig:
    """What the fast shadow network's weights do not say about it.

    Attributes:
        size: The side of the square that training sees, a multiple of 32.
        scales: The sides of the squares that prediction runs at.
        merge: How their maps are merged: "or" or "mean".
        threshold: The probability above which a pixel is shadow.
        width: Channels in the decoder at stride 4. Each coarser level has that many more.
        frozen: Trunk levels that are not trained. Two is everything down to stride 4.
        dropout: The share of the deepest channels that training hides.
        composite_share: The share of training examples that get synthetic shadows as well.
    """

    part: ClassVar[str] = "shadow"
    kind: ClassVar[str] = "cpnet_mobilenet"

    size: int = 192
    scales: tuple[int, ...] = (192, 256, 320)
    merge: str = "mean"
    threshold: float = 0.6  # Its teacher marks too much. Chosen on held-out pairs.
    width: int = 16
    frozen: int = 2
    dropout: float = 0.1
    composite_share: float = 0.25

    def __post_init__(self) -> None:
        for size in (self.size, *self.scales):
            check_size(size)
        check_prediction(self)

    def module(self) -> nn.Module:
        """The network."""
        return FastShadowNet(self)


class FastShadowNet(nn.Module):
    """The trunk stands in for the contracting blocks. It gives one logit for every 4x4 pixels."""

    config: FastShadowConfig

    @nn.compact
    def __call__(self, rgb: Real[Array, "b h w 3"], train: bool = False) -> Float[Array, "b t t"]:
        width = self.config.width
        _, *skips, x = MobileNet(stages=4, frozen=self.config.frozen, name="trunk")(rgb, train)
        x = nn.Dropout(self.config.dropout, (1, 2), deterministic=not train)(x)
        x = ConvNorm(4 * width, name="project")(x, train)
        x += ConvNorm(4 * width, 3, name="bridge")(x - x.mean((1, 2), keepdims=True), train)
        # Shade multiplies light, and the trunk has learned to pay little heed to brightness.
        light = jnp.log(jax.image.resize(jnp.float32(rgb), (*skips[0].shape[:3], 3), "linear") + 8)
        light = jnp.concatenate([light - 4, 2 * (light - light.mean((1, 2), keepdims=True))], -1)
        logits = []
        for level, skip in reversed([*enumerate(skips)]):
            skip = jnp.concatenate([skip, 4 * nn.avg_pool(light, *[(2**level,) * 2] * 2)], -1)
            skip = ConvNorm(width * (level + 1), name=f"skip_{level}")(skip, train)
            x = Expanding(name=f"expanding_{level}")(x, skip, train)
            logit = nn.Dense(1, kernel_init=nn.initializers.zeros, name=f"logit_{level}")(x)
            logits.append(jax.image.resize(logit[..., 0], light.shape[:3], "linear"))
        return sum(logits[1:], logits[0])
