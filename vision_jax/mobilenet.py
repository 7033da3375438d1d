"""MobileNetV4-Conv-Small (Qin et al., 2024) as a trunk, and its ImageNet weights from the hub."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, Float, Real
from safetensors.numpy import load_file

from vision_jax.errors import InputError
from vision_jax.layers import EPSILON, ConvNorm

HUB_NAME = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)


class Plain(NamedTuple):
    """One convolution."""

    features: int
    size: int
    stride: int = 1


class Inverted(NamedTuple):
    """A universal inverted bottleneck. A depthwise kernel of size 0 is left out."""

    features: int
    hidden: int
    start_size: int
    middle_size: int
    stride: int = 1


# After the stem, at strides 4, 8, 16, 32 and 32.
STAGES: tuple[tuple[Plain | Inverted, ...], ...] = (
    (Plain(32, 3, stride=2), Plain(32, 1)),
    (Plain(96, 3, stride=2), Plain(64, 1)),
    (Inverted(96, 192, 5, 5, stride=2), *[Inverted(96, 192, 0, 3)] * 4, Inverted(96, 384, 3, 0)),
    (
        Inverted(128, 576, 3, 3, stride=2),
        Inverted(128, 512, 5, 5),
        Inverted(128, 512, 0, 5),
        Inverted(128, 384, 0, 5),
        *[Inverted(128, 512, 0, 3)] * 2,
    ),
    (Plain(960, 1),),
)


class InvertedBottleneck(nn.Module):
    """Depthwise, expand, depthwise, project; plus the input where the shapes agree."""

    spec: Inverted

    @nn.compact
    def __call__(self, x: Float[Array, "b h w i"], train: bool) -> Float[Array, "b h2 w2 o"]:
        features, hidden, start_size, middle_size, stride = self.spec
        y = x
        if start_size:
            y = ConvNorm(x.shape[-1], start_size, depthwise=True, relu=False, name="dw_start")(
                y, train
            )
        y = ConvNorm(hidden, name="pw_exp")(y, train)
        if middle_size:
            y = ConvNorm(hidden, middle_size, stride, depthwise=True, name="dw_mid")(y, train)
        y = ConvNorm(features, relu=False, name="pw_proj")(y, train)
        return x + y if x.shape == y.shape else y


class MobileNet(nn.Module):
    """RGB in 0..255 to a list of feature maps: the stem's, at stride 2, then each stage's.

    Attributes:
        stages: How many of `STAGES` to run.
        frozen: How many of the returned maps, from the first, keep their weights and statistics.
    """

    stages: int = len(STAGES)
    frozen: int = 0

    @nn.compact
    def __call__(self, rgb: Real[Array, "b h w 3"], train: bool) -> list[Array]:
        x = (jnp.float32(rgb) - MEAN) / STD
        maps = []
        for level, blocks in enumerate([(Plain(32, 3, stride=2),), *STAGES[: self.stages]]):
            learns = level >= self.frozen
            for index, spec in enumerate(blocks):
                name = f"blocks_{level - 1}_{index}" if level else "stem"
                if isinstance(spec, Plain):
                    x = ConvNorm(*spec, name=name)(x, train and learns)
                else:
                    x = InvertedBottleneck(spec, name=name)(x, train and learns)
            x = x if learns else jax.lax.stop_gradient(x)
            maps.append(x)
        return maps


def check_size(size: int) -> None:
    """Refuses an input side that the trunk cannot halve five times."""
    if size <= 0 or size % 32:
        raise InputError(f"size must be a positive multiple of 32, not {size}.")


def from_timm(tensors: Mapping[str, np.ndarray], like: Mapping[str, Any]) -> dict[str, Any]:
    """Fills `like`, the variables of a `MobileNet`, from the state dict of timm's model."""
    norm_names = {"scale": "weight", "bias": "bias", "mean": "running_mean"}
    filled = {}
    for path in flatten_dict(dict(like)):
        _, block, *inner, leaf = path
        prefix = ".".join([*block.split("_"), *inner])
        conv, norm = f"{prefix}.conv", f"{prefix}.bn" if inner else f"{prefix}.bn1"
        if block == "stem":
            conv, norm = "conv_stem", "bn1"
        if leaf == "kernel":
            filled[path] = tensors[f"{conv}.weight"].transpose(2, 3, 1, 0)
        elif leaf == "std":
            filled[path] = np.sqrt(tensors[f"{norm}.running_var"] + EPSILON)
        else:
            filled[path] = tensors[f"{norm}.{norm_names[leaf]}"]
    return unflatten_dict(filled)


def pretrained_trunk(like: Mapping[str, Any]) -> dict[Any, Any]:
    """ImageNet's weights, by path, for any `MobileNet` called "trunk" in a network's variables."""
    from huggingface_hub import hf_hub_download  # Slow to import, and only training needs it.

    if "trunk" not in like["params"]:
        return {}
    tensors = load_file(hf_hub_download(HUB_NAME, "model.safetensors"))
    trunk = from_timm(tensors, {kind: tree["trunk"] for kind, tree in like.items()})
    return flatten_dict({kind: {"trunk": tree} for kind, tree in trunk.items()})
