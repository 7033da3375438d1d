"""CPNet (Mohajerani and Saeedi, 2018): a U-Net whose every block adds back the context it got."""

from dataclasses import dataclass
from typing import Any, ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Real

from vision_jax.errors import InputError, unknown
from vision_jax.layers import BatchNorm, Conv, ConvTransposed, max_pool

MERGES = ("or", "mean")
# Most pixels are lit. At a rate of 1e-4, the last bias would take thousands of steps to learn that.
PRIOR = -2.0


@dataclass(frozen=True)
class CPNetConfig:
    """What CPNet's weights do not say about it. The defaults are the paper's.

    Attributes:
        size: The side of the square that training sees.
        scales: The sides of the squares that prediction runs at.
        merge: How their maps are merged: "or" or "mean".
        threshold: The probability above which a pixel is shadow.
        width: Channels after the stem. Each contracting block doubles them.
        blocks: Contracting blocks. There is one expanding block fewer.
        dropout: The rate in the last contracting block.
        unet: Leaves out every summation, which gives the plain U-Net.
        composite_share: The share of training examples that get synthetic shadows as well.
    """

    part: ClassVar[str] = "shadow"
    kind: ClassVar[str] = "cpnet"

    size: int = 192
    scales: tuple[int, ...] = (192, 256, 384, 480)
    merge: str = "or"
    threshold: float = 0.5
    width: int = 16
    blocks: int = 6
    dropout: float = 0.15
    unet: bool = False
    composite_share: float = 0.0

    def __post_init__(self) -> None:
        if min(self.width, self.blocks) < 1:
            raise InputError("CPNet needs at least one channel and one block.")
        for size in (self.size, *self.scales):
            if size <= 0 or size % (step := 2 ** (self.blocks - 1)):
                raise InputError(f"size and scales must be multiples of {step}, not {size}.")
        check_prediction(self)

    def module(self) -> nn.Module:
        """The network."""
        return CPNet(self)


def check_prediction(config: Any) -> None:
    """Refuses the settings that no shadow network can work with."""
    if not config.scales:
        raise InputError("scales must hold at least one size.")
    for name in ("threshold", "dropout", "composite_share"):
        if not 0 <= getattr(config, name) <= 1:
            raise InputError(f"{name} must be from 0 to 1, not {getattr(config, name)}.")
    if config.merge not in MERGES:
        raise unknown("merge", config.merge, MERGES)


class ConvReluNorm(nn.Module):
    """A 3x3 convolution, ReLU, and only then batch norm, as the paper has it."""

    features: int

    @nn.compact
    def __call__(self, x: Float[Array, "b h w i"], train: bool) -> Float[Array, "b h w o"]:
        return BatchNorm(name="norm")(nn.relu(Conv(self.features, name="conv")(x)), train)


class Contracting(nn.Module):
    """Two convolutions that double the channels, plus the input joined to itself."""

    dropout: float = 0.0
    summed: bool = True

    @nn.compact
    def __call__(self, x: Float[Array, "b h w c"], train: bool) -> Float[Array, "b h w 2*c"]:
        y = ConvReluNorm(2 * x.shape[-1], name="first")(x, train)
        y = ConvReluNorm(2 * x.shape[-1], name="second")(y, train)
        y = nn.Dropout(self.dropout, deterministic=not train)(y)
        if self.summed:
            y = BatchNorm(name="sum")(nn.relu(y + jnp.concatenate([x, x], axis=-1)), train)
        return y


class Expanding(nn.Module):
    """Doubles the resolution. The skip is used twice: joined to the input, added to the output."""

    summed: bool = True

    @nn.compact
    def __call__(
        self, x: Float[Array, "b h w i"], skip: Float[Array, "b 2*h 2*w c"], train: bool
    ) -> Float[Array, "b 2*h 2*w c"]:
        features = skip.shape[-1]
        y = jnp.concatenate([ConvTransposed(features, name="up")(x), skip], axis=-1)
        y = ConvReluNorm(features, name="first")(y, train)
        y = ConvReluNorm(features, name="second")(y, train)
        return BatchNorm(name="sum")(nn.relu(y + skip), train) if self.summed else y


class CPNet(nn.Module):
    """From RGB in 0..255 to each pixel's logit of being in shadow."""

    config: CPNetConfig

    @nn.compact
    def __call__(self, rgb: Real[Array, "b h w 3"], train: bool = False) -> Float[Array, "b h w"]:
        config, summed = self.config, not self.config.unet
        x = ConvReluNorm(config.width, name="stem")(jnp.float32(rgb) / 255, train)
        skips = []
        for number in range(1, config.blocks):
            skips.append(Contracting(summed=summed, name=f"contracting_{number}")(x, train))
            x = max_pool(skips[-1])
        # The paper's largest scale, 480, cannot be halved a sixth time.
        x = Contracting(config.dropout, summed, name=f"contracting_{config.blocks}")(x, train)
        x = ConvReluNorm(x.shape[-1] // 2, name="bridge")(x, train)
        for number, skip in enumerate(reversed(skips), 1):
            x = Expanding(summed, name=f"expanding_{number}")(x, skip, train)
        return Conv(1, name="logit")(x)[..., 0] + PRIOR
