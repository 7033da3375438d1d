"""The second pure core: from a crop to a soft mask."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Real

from extract.evidence import EvidenceConfig, EvidenceNet
from vision_jax.weights import Network

METHODS = ("learned", "evidence")


def crop_to_mask(
    network: Network[EvidenceConfig], crop: Real[Array, "s s 3"], method: str = "learned"
) -> Float[Array, "s s"]:
    size = network.config.size
    small = jnp.float32(crop).reshape(size, 2, size, 2, 3).mean((1, 3))
    logits = EvidenceNet(network.config).apply(network.variables, small[None])[0]
    return jax.nn.sigmoid(jax.image.resize(logits, crop.shape[:2], "linear"))
