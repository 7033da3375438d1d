"""CPNet's loss."""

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
