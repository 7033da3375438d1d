"""Feature distillation: the fast detector's cells learn to predict what DINOv2 sees there.

A box says one thing about a photo, and DINOv2 says something about every patch. It sees each photo
once, unaugmented, and its features are then moved as the pixels are.
"""

from collections.abc import Callable
from typing import TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import NDArray

from glance_jax.detect import canvas_region
from glance_jax.model import STRIDE
from vision_jax import affine, dinov2
from vision_jax.images import Rgb

Teacher: TypeAlias = Callable[[Rgb], dinov2.Seen]

TEACHER_SIZE = 420


def features_in_pane(
    teacher: Teacher, photo: Rgb, view: affine.View, pane: tuple[int, int, int, int], size: int
) -> Float[np.ndarray, "rows columns d"]:
    """The teacher's last features in a canvas's cells, where its xyxy `pane` shows this view."""
    plain = affine.view_of(canvas_region(photo.shape), TEACHER_SIZE)
    features = np.array(
        teacher(affine.warp(photo, plain, (TEACHER_SIZE,) * 2)).taps[-1], np.float32
    )
    to_patches = plain @ affine.inverse(affine.shift(*pane[:2]) @ view) / dinov2.PATCH
    centres, patches = np.arange(STRIDE / 2, size, STRIDE), len(features)

    def resampling(axis: int) -> NDArray[np.float32]:
        scale, offset = to_patches[axis, [axis, 2]]
        places = scale * centres + offset
        shown = (pane[axis] <= centres) & (centres < pane[axis + 2])
        shown &= (places >= 0) & (places <= patches)
        distance = abs(places[:, None] - np.arange(0.5, patches)) / max(abs(scale) * STRIDE, 1)
        weights = (1 - distance).clip(0) * shown[:, None]
        return (weights / weights.sum(1, keepdims=True).clip(1e-9)).astype(np.float32)

    return resampling(0) @ np.tensordot(resampling(1), features, 1)


def mimic_loss(
    predicted: Float[Array, "*cells d"], taught: Float[Array, "*cells d"]
) -> Float[Array, ""]:
    """The share of the teacher's variance that is not explained, over the cells that have any."""
    predicted, taught = (x.reshape(-1, x.shape[-1]) for x in (predicted, taught))
    known = jnp.float32(taught[:, 0] != 0)
    mean = known @ taught / known.sum()
    return (
        known @ jnp.square(predicted - taught).sum(1) / (known @ jnp.square(taught - mean).sum(1))
    )
