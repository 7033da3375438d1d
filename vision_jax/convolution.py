"""Convolutions with odd kernels and symmetric padding, arranged for XLA on a CPU."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def convolve(
    x: Float[Array, "b h w i"],
    kernel: Float[Array, "k k i_or_1 o"],
    *,
    stride: int = 1,
    depthwise: bool = False,
) -> Float[Array, "b h2 w2 o"]:
    """As `lax.conv_general_dilated` with a padding of k // 2; one group a channel if depthwise.

    It computes in the kernel's type, and gives that of `x`.
    """
    given, x = x.dtype, x.astype(kernel.dtype)
    if jax.default_backend() != "cpu":
        return _native(x, kernel, stride, depthwise).astype(given)
    if len(kernel) > 1 or depthwise:
        return _spatial(x, kernel, stride, depthwise).astype(given)
    x = x[:, ::stride, ::stride]
    return (_rows(x) @ kernel[0, 0]).reshape(*x.shape[:3], -1).astype(given)


def convolve_transposed(
    x: Float[Array, "b h w i"], kernel: Float[Array, "3 3 i o"]
) -> Float[Array, "b 2*h 2*w o"]:
    """As `lax.conv_transpose` at stride 2 with "SAME" padding, less its products with zeros."""
    batch, height, width, _ = x.shape
    taps = [_rows(tap) for tap in _taps(x.astype(kernel.dtype), 3, 1)]
    # An even row is fed by the input rows before it and at it, and an odd one by the latter alone.
    even, odd = [(0, 0), (1, 2)], [(1, 1)]

    def phase(ys: list[tuple[int, int]], xs: list[tuple[int, int]]) -> Array:
        first, *rest = (taps[3 * y + x] @ kernel[i, j] for y, i in ys for x, j in xs)
        return sum(rest, first).reshape(batch, height, 1, width, -1)

    rows = [jnp.concatenate([phase(ys, even), phase(ys, odd)], axis=4) for ys in (even, odd)]
    return jnp.concatenate(rows, axis=2).reshape(batch, 2 * height, 2 * width, -1).astype(x.dtype)


def _rows(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1])


def _taps(x: Array, size: int, stride: int) -> list[Array]:
    """What each of a kernel's size * size weights sees of `x`, in row-major order."""
    batch, height, width, channels = x.shape
    x = jnp.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])
    steps = (1, stride, stride, 1)
    return [
        jax.lax.slice(x, (0, i, j, 0), (batch, i + height, j + width, channels), steps)
        for i in range(size)
        for j in range(size)
    ]


@partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def _spatial(x: Array, kernel: Array, stride: int, depthwise: bool) -> Array:
    if depthwise:
        # XLA's grouped convolution is over 20 times slower on a CPU than shifted multiply-adds.
        first, *rest = map(jnp.multiply, _taps(x, len(kernel), stride), _rows(kernel))
        return sum(rest, first)
    if x.shape[-1] != 3:
        return _native(x, kernel, stride, depthwise)
    # XLA gathers patches of RGB at half of this speed.
    patches = jnp.concatenate(_taps(x, len(kernel), stride), axis=-1)
    return (_rows(patches) @ _rows(kernel)).reshape(*patches.shape[:3], -1)


def _native(x: Array, kernel: Array, stride: int, depthwise: bool) -> Array:
    return jax.lax.conv_general_dilated(
        x,
        kernel,
        (stride, stride),
        [(len(kernel) // 2,) * 2] * 2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        feature_group_count=x.shape[-1] if depthwise else 1,
    )


def _forward(x: Array, kernel: Array, stride: int, depthwise: bool) -> tuple[Array, list[Array]]:
    return _spatial(x, kernel, stride, depthwise), [x, kernel]


def _backward(stride: int, depthwise: bool, saved: list[Array], dy: Array) -> tuple[Array, Array]:
    """Autodiff's kernel gradient takes twice as long, and eight times as long if depthwise."""
    x, kernel = saved
    size, flipped = len(kernel), kernel[::-1, ::-1]
    if depthwise:

        def one_image(pair: tuple[Array, Array]) -> Array:  # Small enough to stay in the cache.
            taps = _taps(pair[0][None], size, stride)
            return jnp.stack([(tap[0] * pair[1]).sum((0, 1)) for tap in taps])

        d_kernel = jax.lax.map(one_image, (x, dy)).sum(0)
    else:
        columns = jax.lax.optimization_barrier(_rows(dy).T)  # Transposed once, for all the taps.
        d_kernel = jnp.stack([columns @ _rows(tap) for tap in _taps(x, size, stride)]).mT
        flipped = flipped.mT
    gaps = [(0, x.shape[a] - 1 - (dy.shape[a] - 1) * stride, stride - 1) for a in (1, 2)]
    spread = jax.lax.pad(dy, jnp.zeros((), dy.dtype), [(0, 0, 0), *gaps, (0, 0, 0)])
    return _spatial(spread, flipped, 1, depthwise), d_kernel.reshape(kernel.shape)


_spatial.defvjp(_forward, _backward)
