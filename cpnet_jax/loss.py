"""CPNet's loss, and the accurate network's."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float


def soft_jaccard_loss(
    truth: Float[Array, "*pixels"], probability: Float[Array, "*pixels"], *, epsilon: float = 1e-7
) -> Float[Array, ""]:
    """-(Σ t·p + ε) / (Σ t + Σ p - Σ t·p + ε), from -1 for a perfect map to 0. The paper's (1).

    Pass a whole batch: a photo with no shadow would have almost no gradient on its own.

    >>> import numpy as np
    >>> round(float(soft_jaccard_loss(np.array([1.0, 0.0]), np.array([0.5, 0.25]))), 6)
    -0.4
    """
    shared = (truth * probability).sum()
    return -(shared + epsilon) / (truth.sum() + probability.sum() - shared + epsilon)


def balanced_cross_entropy(
    truth: Float[Array, "b h w"], logits: Float[Array, "b t t"], *, shadow_share: float = 0.2
) -> Float[Array, ""]:
    """Cross-entropy in which both classes weigh the same, so that a cut at 0.5 is best for BER."""
    logits = jax.image.resize(logits, truth.shape, "linear")
    weights = jnp.where(truth, 0.5 / shadow_share, 0.5 / (1 - shadow_share))
    return (weights * optax.sigmoid_binary_cross_entropy(logits, truth)).mean()
