"""The evidence network: for a crop around any box, which pixels are the boxed object."""

from dataclasses import dataclass
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Real

from vision_jax.errors import InputError
from vision_jax.layers import ConvNorm, repeat_twice
from vision_jax.mobilenet import MobileNet, check_size


@dataclass(frozen=True)
class EvidenceConfig:
    """What the evidence network's weights do not say about it.

    Attributes:
        size: The side of its input, a multiple of 32. Crops are cut at twice that.
        margin: How many times larger than the box a crop is.
        width: Channels in the decoder at stride 4. Coarser levels have two and three times that.
        frozen: Trunk levels that are not trained. Two is everything down to stride 4.
    """

    part: ClassVar[str] = "evidence"
    kind: ClassVar[str] = "evidence"
    tile: ClassVar[int] = 8  # A superpixel's side at `size`, where SLIC runs.

    size: int = 128
    margin: float = 1.25
    width: int = 32
    frozen: int = 2

    def __post_init__(self) -> None:
        check_size(self.size)
        if not self.margin >= 1:
            raise InputError(f"margin must be at least 1, not {self.margin}.")

    def module(self) -> nn.Module:
        """The network."""
        return EvidenceNet(self)


class EvidenceNet(nn.Module):
    """A U-shaped network that gives one logit for every 4x4 pixels. It knows no classes."""

    config: EvidenceConfig

    @nn.compact
    def __call__(self, crops: Real[Array, "b s s 3"], train: bool = False) -> Float[Array, "b t t"]:
        trunk = MobileNet(stages=4, frozen=self.config.frozen, name="trunk")
        _, *skips, x = trunk(crops, train)
        for level in (2, 1, 0):
            width = self.config.width * (level + 1)
            x = repeat_twice(ConvNorm(width, relu=False, name=f"up_{level}")(x, train))
            x += ConvNorm(width, relu=False, name=f"skip_{level}")(skips[level], train)
            if level == 2:
                # The box is always in the same place, so position tells the network where it is.
                x += self.param("position", nn.initializers.normal(0.02), x.shape[1:]) * 10
                x += ConvNorm(width, 3, relu=False, name="context")(nn.relu(x), train)
            x = ConvNorm(width, 3, name=f"mix_{level}")(nn.relu(x), train)
        return nn.Dense(1, name="logit")(x)[..., 0]


def evidence_losses(
    logits: Float[Array, "b t t"], masks: Float[Array, "b s s"]
) -> dict[str, Float[Array, ""]]:
    """Cross-entropy and soft Jaccard loss of the logits, enlarged to the masks' size."""
    logits = jax.image.resize(logits, masks.shape, "linear")
    soft = jax.nn.sigmoid(logits)
    shared = (soft * masks).sum((1, 2))
    return {
        "pixel": optax.sigmoid_binary_cross_entropy(logits, masks).mean(),
        "jaccard": jnp.mean(1 - shared / ((soft + masks).sum((1, 2)) - shared + 1)),
    }
