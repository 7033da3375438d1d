"""Convolutions with odd kernels and symmetric padding, arranged for XLA on a CPU."""

from functools import partial, reduce
from itertools import product

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

AXES = ("NHWC", "HWIO", "NHWC")
UNROLLED = 20  # Pixels in one turn of the loop of a kernel's gradient.


@partial(jax.jit, static_argnames=("stride", "depthwise"), inline=True)  # Traced once a shape.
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
    on_cpu = jax.default_backend() == "cpu"
    if on_cpu and depthwise:
        y = _depthwise(x, kernel, stride)
    elif on_cpu and len(kernel) == 1:
        x = x[:, ::stride, ::stride]
        y = (_rows(x) @ kernel[0, 0]).reshape(*x.shape[:3], -1)
    elif on_cpu and (kernel.shape[:3], stride, x.shape[2] % 2) == ((3, 3, 3), 2, 0):
        y = _stem(x, kernel)
    else:
        y = _native(x, kernel, stride, depthwise)
    return y.astype(given)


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


def _padded(x: Array, size: int) -> Array:
    return jnp.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])


def _taps(x: Array, size: int, stride: int) -> list[Array]:
    """What each of a kernel's size * size weights sees of `x`, in row-major order."""
    batch, height, width, channels = x.shape
    x, steps = _padded(x, size), (1, stride, stride, 1)
    return [
        jax.lax.slice(x, (0, i, j, 0), (batch, i + height, j + width, channels), steps)
        for i in range(size)
        for j in range(size)
    ]


def _native(x: Array, kernel: Array, stride: int, depthwise: bool) -> Array:
    return jax.lax.conv_general_dilated(
        x,
        kernel,
        (stride, stride),
        [(len(kernel) // 2,) * 2] * 2,
        dimension_numbers=AXES,
        feature_group_count=x.shape[-1] if depthwise else 1,
    )


def _stem(rgb: Array, kernel: Array) -> Array:
    """At stride 2, on pairs of pixels as eight channels, which XLA gathers faster than three."""
    batch, height = rgb.shape[:2]
    pairs = jnp.pad(rgb, [(0, 0), (1, 1), (1, 1), (0, 1)]).reshape(batch, height + 2, -1, 8)
    kernel = jnp.pad(kernel, [(0, 0), (0, 1), (0, 1), (0, 0)]).reshape(3, 2, 8, -1)
    return jax.lax.conv_general_dilated(pairs, kernel, (2, 1), "VALID", dimension_numbers=AXES)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _depthwise(x: Array, kernel: Array, stride: int) -> Array:
    # XLA's grouped convolution is over 20 times slower on a CPU than shifted multiply-adds.
    size, channels = len(kernel), x.shape[-1]
    weights = (
        jax.lax.slice(kernel, (i, j, 0, 0), (i + 1, j + 1, 1, channels))
        for i in range(size)
        for j in range(size)
    )
    return reduce(jax.lax.add, map(jax.lax.mul, _taps(x, size, stride), weights))


def _forward(x: Array, kernel: Array, stride: int) -> tuple[Array, list[Array]]:
    return _depthwise(x, kernel, stride), [x, kernel]


def _backward(stride: int, saved: list[Array], dy: Array) -> tuple[Array, Array]:
    x, kernel = saved
    gaps = [(0, x.shape[a] - 1 - (dy.shape[a] - 1) * stride, stride - 1) for a in (1, 2)]
    spread = jax.lax.pad(dy, jnp.zeros((), dy.dtype), [(0, 0, 0), *gaps, (0, 0, 0)])
    d_kernel = _kernel_gradient(x, dy, len(kernel), stride)
    return _depthwise(spread, kernel[::-1, ::-1], 1), d_kernel.astype(kernel.dtype)


def _kernel_gradient(x: Array, dy: Array, size: int, stride: int) -> Array:
    """The sum of each pixel's patch times its gradient. Autodiff's is many times slower."""
    x, (batch, height, width, channels) = _padded(x, size), dy.shape
    # The pixels of a few rows are added in one fused loop. With under 16 of them, XLA would take
    # the slicing into that loop too, and then not vectorise it.
    rows = max(n for n in range(1, 2 + (UNROLLED - 1) // width) if height % n == 0)
    take = partial(jax.lax.dynamic_slice_in_dim, axis=1, allow_negative_indices=False)

    def add_rows(index: Array, total: Array) -> Array:
        lines = take(x, index * rows * stride, size + (rows - 1) * stride)
        slopes = take(dy, index * rows, rows).astype(jnp.float32)
        for i, j in product(range(rows), range(width)):
            patch = lines[:, i * stride : i * stride + size, j * stride : j * stride + size]
            total += patch * slopes[:, i : i + 1, j : j + 1]
        return total

    zeros = jnp.zeros((batch, size, size, channels), jnp.float32)
    return jax.lax.fori_loop(0, height // rows, add_rows, zeros).sum(0)[:, :, None]


_depthwise.defvjp(_forward, _backward)
