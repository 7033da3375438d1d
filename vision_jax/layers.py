"""The building blocks of every network here. Feature maps are NHWC."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, Float

from vision_jax.convolution import convolve, convolve_transposed

MOMENTUM = 0.95  # Flax's 0.99 lags behind the weights in short runs.
EPSILON = 1e-5


class ConvNorm(nn.Module):
    """Convolution, batch norm, and ReLU unless `relu` is off."""

    features: int
    size: int = 1
    stride: int = 1
    depthwise: bool = False
    relu: bool = True

    @nn.compact
    def __call__(self, x: Float[Array, "b h w i"], train: bool) -> Float[Array, "b h2 w2 o"]:
        shape = (self.size, self.size, 1 if self.depthwise else x.shape[-1], self.features)
        kernel = self.param("kernel", nn.initializers.lecun_normal(), shape)
        x = convolve(x, kernel, stride=self.stride, depthwise=self.depthwise)
        if self.is_initializing() or self.has_variable("params", "scale"):
            x = _batch_norm(self, x, train)
        else:  # See `folded`.
            x += self.get_variable("params", "bias")
        return jax.nn.relu(x) if self.relu else x


class BatchNorm(nn.Module):
    """Batch norm alone."""

    @nn.compact
    def __call__(self, x: Float[Array, "b h w c"], train: bool) -> Float[Array, "b h w c"]:
        return _batch_norm(self, x, train)


class Conv(nn.Module):
    """A 3x3 convolution with a bias."""

    features: int

    @nn.compact
    def __call__(self, x: Float[Array, "b h w i"]) -> Float[Array, "b h w o"]:
        kernel, bias = _kernel_and_bias(self, x.shape[-1], self.features)
        return convolve(x, kernel) + bias


class ConvTransposed(nn.Module):
    """A 3x3 transposed convolution of stride 2, with a bias."""

    features: int

    @nn.compact
    def __call__(self, x: Float[Array, "b h w i"]) -> Float[Array, "b 2*h 2*w o"]:
        kernel, bias = _kernel_and_bias(self, x.shape[-1], self.features)
        return convolve_transposed(x, kernel) + bias


def folded(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Variables for prediction alone, in which each `ConvNorm` has its norm in its kernel."""
    leaves = flatten_dict(dict(variables))
    for layer in [path[1:-1] for path in leaves if path[-1] == "kernel"]:
        if ("batch_stats", *layer, "std") in leaves:
            own, stats = ("params", *layer), ("batch_stats", *layer)
            gain = leaves.pop((*own, "scale")) / leaves.pop((*stats, "std"))
            leaves[*own, "kernel"] = leaves[*own, "kernel"] * gain
            leaves[*own, "bias"] = leaves[*own, "bias"] - leaves.pop((*stats, "mean")) * gain
    return unflatten_dict(leaves)


def max_pool(x: Float[Array, "b h w c"]) -> Float[Array, "b h//2 w//2 c"]:
    """The highest of each 2x2 pixels. `nn.max_pool` has a far slower gradient on a CPU."""
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height // 2, 2, width // 2, 2, channels)
    return jnp.maximum(*jnp.unstack(jnp.maximum(*jnp.unstack(x, axis=2)), axis=3))


def repeat_twice(x: Float[Array, "b h w c"]) -> Float[Array, "b 2*h 2*w c"]:
    """Nearest-neighbour upsampling."""
    return jnp.repeat(jnp.repeat(x, 2, axis=1), 2, axis=2)


def _kernel_and_bias(module: nn.Module, inputs: int, features: int) -> tuple[Array, Array]:
    kernel = module.param("kernel", nn.initializers.glorot_uniform(), (3, 3, inputs, features))
    return kernel, module.param("bias", nn.initializers.zeros, (features,))


def _batch_norm(module: nn.Module, x: Array, train: bool) -> Array:
    shape = x.shape[-1:]
    scale = module.param("scale", nn.initializers.ones, shape)
    bias = module.param("bias", nn.initializers.zeros, shape)
    running_mean = module.variable("batch_stats", "mean", jnp.zeros, shape)
    # The running deviation is kept, not the variance, whose range float16 cannot store.
    running_std = module.variable("batch_stats", "std", jnp.ones, shape)
    mean, std = running_mean.value, running_std.value
    if train:
        mean = x.mean((0, 1, 2))
        std = jnp.sqrt(jnp.maximum(jnp.square(x).mean((0, 1, 2)) - mean**2, 0) + EPSILON)
        running_mean.value += (1 - MOMENTUM) * (mean - running_mean.value)
        running_std.value += (1 - MOMENTUM) * (std - running_std.value)
    # As one multiply-add, the norm trains in two thirds of the time of `nn.BatchNorm`.
    return x * (scale / std) + (bias - mean * scale / std)
