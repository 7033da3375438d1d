"""The accurate evidence network: a small decoder on the frozen DINOv2."""

from dataclasses import dataclass
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from extract.evidence import EvidenceConfig
from vision_jax import dinov2
from vision_jax.errors import InputError
from vision_jax.layers import ConvNorm, ConvTransposed, repeat_twice


@dataclass(frozen=True)
class AccurateEvidenceConfig:
    """What the accurate evidence network's weights do not say about it.

    Attributes:
        size: The side of its input, a multiple of 28. Crops are cut at twice that.
        margin: How many times larger than the box a crop is.
        width: Channels in the decoder's finest level. Coarser ones have two and four times that.
        dropout: The share of the trunk's channels that training hides.
    """

    part: ClassVar[str] = "evidence"
    kind: ClassVar[str] = "evidence_dinov2"
    tile: ClassVar[int] = dinov2.PATCH

    size: int = 224
    margin: float = 1.25
    width: int = 24
    dropout: float = 0.1

    def __post_init__(self) -> None:
        dinov2.check_size(self.size)
        if not self.margin >= 1:
            raise InputError(f"margin must be at least 1, not {self.margin}.")

    def module(self) -> nn.Module:
        """The head."""
        return AccurateEvidenceNet(self)


class AccurateEvidenceNet(nn.Module):
    """Gives 4x4 logits for every patch. It knows no classes."""

    config: AccurateEvidenceConfig

    @nn.compact
    def __call__(self, seen: dinov2.Seen, train: bool = False) -> Float[Array, "b t t"]:
        width = self.config.width
        maps = nn.Dropout(self.config.dropout, (1, 2), deterministic=not train)(seen.maps())
        patches = ConvNorm(6 * width, name="project")(maps, train)
        # The box is always in the same place, so position tells the network where it is.
        position = 10 * self.param(
            "position", nn.initializers.normal(0.02), (*maps.shape[1:3], 4 * width)
        )
        x = ConvNorm(4 * width, name="reduce")(patches, train) + position
        x += ConvNorm(4 * width, 3, name="local")(x, train)

        # A first guess at the object says what it looks like, and each patch is compared with that.
        guess = nn.softmax(nn.Dense(2, name="guess")(x), axis=(1, 2))
        looks = jnp.einsum("byxk,byxc->bkc", guess, patches)[:, None, None]
        unlike = abs(patches[..., None, :] - looks).reshape(*x.shape[:3], -1)
        x += ConvNorm(4 * width, relu=False, name="compare")(unlike, train)
        for index in range(2):
            x += ConvNorm(4 * width, 3, name=f"context_{index}")(x, train)

        x = ConvTransposed(2 * width, name="up")(jnp.concatenate([x, patches], axis=-1))
        x = ConvNorm(2 * width, 3, name="middle")(nn.relu(x), train)
        x = repeat_twice(ConvNorm(width, relu=False, name="narrow")(x, train))
        rgb = jax.image.resize(seen.rgb / 255, (*x.shape[:3], 3), "linear")
        x += ConvNorm(width, 3, name="pixels")(rgb, train)
        return nn.Dense(1, name="logit")(ConvNorm(width, 3, name="fine")(nn.relu(x), train))[..., 0]


AnyEvidenceConfig = EvidenceConfig | AccurateEvidenceConfig
