"""sRGB to CIELAB."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Real

_XYZ_FROM_RGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_D65_WHITE = np.array([0.95047, 1.0, 1.08883])
_LAB_FROM_CURVED = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], float)
_LAB_SLOPES = np.array(
    [[0.0834, 0.2803, 0.0283], [0.3738, -0.5726, 0.1988], [0.1317, 0.4093, -0.5410]]
)


def lab_from_rgb(rgb: Real[Array, "*pixels 3"]) -> Float[Array, "3 *pixels"]:
    """From 0..255 to L in 0..100, a and b. Channels move to the front, so that pixels vectorise."""
    value = rgb.astype(jnp.float32) / 255
    linear = jnp.where(value > 0.04045, _power((value + 0.055) / 1.055, 2.4), value / 12.92)
    xyz = jnp.tensordot(_XYZ_FROM_RGB / _D65_WHITE[:, None], linear, (1, -1), precision="highest")
    curved = jnp.where(xyz > 0.008856, _power(xyz, 1 / 3), 7.787 * xyz + 16 / 116)
    return jnp.tensordot(_LAB_FROM_CURVED, curved - 16 / 116, 1, precision="highest")


def linear_lab(rgb: Real[Array, "*pixels 3"], lightness: float = 1.0) -> Float[Array, "3 *pixels"]:
    """`lab_from_rgb` to first order around middle grey, but for an offset, with L scaled."""
    slopes = _LAB_SLOPES * np.array([[lightness], [1], [1]])
    return jnp.tensordot(slopes, rgb.astype(jnp.float32), (1, -1), precision="highest")


def _power(x: Array, exponent: float) -> Array:
    # On a CPU, XLA vectorises exp and log, but calls pow and cbrt once for each element.
    return jnp.exp(exponent * jnp.log(jnp.maximum(x, 1e-6)))
