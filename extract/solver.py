"""Saliency optimisation (Zhu et al., 2014): a least-squares cost, minimised in closed form."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.lax.linalg import cholesky
from jax.scipy.linalg import cho_solve
from jaxtyping import Array, Float, Int


class Solved(NamedTuple):
    """An image's superpixels, their two weights, and the solution for each."""

    labels: Int[Array, "h w"]
    background: Float[Array, " n"]
    foreground: Float[Array, " n"]
    solution: Float[Array, " n"]


def solve(
    foreground: Float[Array, " n"], background: Float[Array, " n"], smoothness: Float[Array, "n n"]
) -> Float[Array, " n"]:
    """The s that minimises Σ bg_i s_i² + Σ fg_i (s_i - 1)² + Σ_{i<j} w_ij (s_i - s_j)².

    The gradient is zero where (D - W + diag(bg + fg)) s = fg, with D the row sums of the symmetric
    W. That matrix is positive definite if bg + fg > 0 somewhere in each connected part.
    """
    system = jnp.diag(smoothness.sum(1) + foreground + background) - smoothness
    # LAPACK wants columns first. The matrix is symmetric, so its transpose saves a copy.
    return cho_solve((cholesky(system.T, symmetrize_input=False), True), foreground)
