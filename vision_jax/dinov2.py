"""DINOv2-small (Oquab et al., 2023) as a frozen trunk, and its weights from the hub or a folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import unflatten_dict
from jaxtyping import Array, Float, Real
from safetensors import SafetensorError
from safetensors.numpy import load_file

from vision_jax.errors import InputError
from vision_jax.mobilenet import MEAN, STD

HUB_NAME, FILE = "facebook/dinov2-small", "model.safetensors"
FOLDER_VARIABLE = "SHADOWPICK_DINOV2"
PATCH, WIDTH, HEADS, GRID = 14, 384, 6, 37
TAPS = (3, 6, 9, 12)


class Seen(NamedTuple):
    """What a head takes: images in 0..255, and the trunk's features after the `TAPS` layers."""

    rgb: Real[Array | np.ndarray, "*b h w 3"]
    taps: Float[Array | np.ndarray, "*b taps rows columns d"]

    def maps(self, last: int = len(TAPS)) -> Float[Array, "b rows columns c"]:
        """The last so many taps, side by side."""
        return jnp.concatenate(jnp.unstack(jnp.float32(self.taps[:, -last:]), axis=1), axis=-1)


class Block(nn.Module):
    """Self-attention and an MLP over one image's tokens, each scaled and added to them."""

    @nn.compact
    def __call__(self, x: Float[Array, "n d"]) -> Float[Array, "n d"]:
        scales = [self.param(name, nn.initializers.ones, (WIDTH,)) for name in ("scale1", "scale2")]
        y = nn.LayerNorm(name="norm1")(x)
        heads = [
            nn.Dense(WIDTH, name=name)(y).reshape(len(x), HEADS, -1).swapaxes(0, 1)
            for name in ("query", "key", "value")
        ]
        y = jax.lax.map(_attend, heads).swapaxes(0, 1).reshape(x.shape)
        x += scales[0] * nn.Dense(WIDTH, name="dense")(y)
        y = nn.gelu(nn.Dense(4 * WIDTH, name="fc1")(nn.LayerNorm(name="norm2")(x)), False)
        return x + scales[1] * nn.Dense(WIDTH, name="fc2")(y)


class DinoV2(nn.Module):
    """A ViT-S/14, from one RGB image in 0..255 to its patches' normalised features."""

    @nn.compact
    def __call__(self, rgb: Real[Array, "h w 3"]) -> Float[Array, "taps rows columns d"]:
        rows, columns = rgb.shape[0] // PATCH, rgb.shape[1] // PATCH
        x = ((jnp.float32(rgb) - MEAN) / STD).reshape(rows, PATCH, columns, PATCH * 3)
        x = nn.Dense(WIDTH, name="patches")(x.swapaxes(1, 2).reshape(rows * columns, -1))
        grid = self.param("positions", nn.initializers.zeros, (GRID, GRID, WIDTH))
        x += jnp.einsum("yi,xj,ijd->yxd", _bicubic(rows), _bicubic(columns), grid).reshape(x.shape)
        x = jnp.concatenate([self.param("first", nn.initializers.zeros, (1, WIDTH)), x])
        norm, taps = nn.LayerNorm(name="norm"), []
        for layer in range(TAPS[-1]):
            x = Block(name=f"block_{layer}")(x)
            if layer + 1 in TAPS:
                taps.append(norm(x[1:]).reshape(rows, columns, WIDTH))
        return jnp.stack(taps)


def see(params: Mapping[str, Any], rgb: Real[Array | np.ndarray, "b h w 3"]) -> Seen:
    """Runs the trunk."""
    return Seen(
        rgb, jax.vmap(lambda one: jnp.asarray(DinoV2().apply({"params": params}, one)))(rgb)
    )


def blank(size: int) -> Seen:
    """An input of the right shape to initialise a head with."""
    taps = np.zeros((1, len(TAPS), size // PATCH, size // PATCH, WIDTH), np.float32)
    return Seen(np.zeros((1, size, size, 3), np.uint8), taps)


def check_size(size: int) -> None:
    """Refuses an input side that is no even number of patches."""
    if size <= 0 or size % (2 * PATCH):
        raise InputError(f"size must be a positive multiple of {2 * PATCH}, not {size}.")


def load(folder: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """The trunk's params, from this folder, or the one that `FOLDER_VARIABLE` names, or the hub."""
    from huggingface_hub import hf_hub_download  # Slow to import, and "fast" does not need it.

    folder = folder or os.environ.get(FOLDER_VARIABLE)
    try:
        path = Path(folder, FILE).expanduser() if folder else hf_hub_download(HUB_NAME, FILE)
        return jax.device_put(_from_hub(load_file(path)))
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise InputError(
            f"Could not load {HUB_NAME} from {folder or 'the hub'}: {error}\n"
            f"Get https://huggingface.co/{HUB_NAME}/resolve/main/{FILE} (88 MB), put it in a "
            f"folder, and name that folder in {FOLDER_VARIABLE} or as load_params(dinov2=...)."
        ) from error


def _attend(head: list[Array]) -> Array:
    """One head at a time stays in a CPU's cache."""
    query, key, value = head
    logits = (query / np.sqrt(query.shape[-1])) @ key.T
    weights = jnp.exp(logits - logits.max(1, keepdims=True))
    return weights @ value / weights.sum(1, keepdims=True)


def _bicubic(size: int) -> np.ndarray:
    """Resizing as a matrix. OpenCV's cubic is PyTorch's, and JAX's is not."""
    return cv2.resize(np.eye(GRID, dtype=np.float32), (GRID, size), interpolation=cv2.INTER_CUBIC)


def _from_hub(tensors: Mapping[str, np.ndarray]) -> dict[str, Any]:
    positions = tensors["embeddings.position_embeddings"][0]
    kernel = tensors["embeddings.patch_embeddings.projection.weight"]
    params = {
        "first": tensors["embeddings.cls_token"][0] + positions[:1],
        "positions": positions[1:].reshape(GRID, GRID, WIDTH),
        "patches/kernel": kernel.transpose(2, 3, 1, 0).reshape(-1, WIDTH),
        "patches/bias": tensors["embeddings.patch_embeddings.projection.bias"],
        "norm/scale": tensors["layernorm.weight"],
        "norm/bias": tensors["layernorm.bias"],
    }
    for name, tensor in tensors.items():
        if name.startswith("encoder.layer."):
            _, _, layer, *_, module, leaf = name.split(".")
            weight = "kernel" if tensor.ndim == 2 else "scale"
            path = f"{module}/{weight if leaf == 'weight' else leaf}"
            path = module.removeprefix("layer_") if leaf == "lambda1" else path
            params[f"block_{layer}/{path}"] = tensor.T
    return unflatten_dict(params, sep="/")
