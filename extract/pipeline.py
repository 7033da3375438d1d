"""The host driver: it resizes and crops, and runs the two pure cores in fixed-size chunks.

Both steps stream, so they hold a chunk of photos at a time, however many there are.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from extract.crops import CropMask, grow_xyxy
from extract.evidence import EvidenceConfig
from extract.masks import crop_to_mask
from glance_jax.boxes import area_xyxy
from glance_jax.detect import Detections, canvas_region, canvas_to_boxes
from glance_jax.model import GlanceConfig
from vision_jax import affine
from vision_jax.images import Rgb
from vision_jax.weights import Network

Note = TypeVar("Note")


def chunk_size() -> int:
    """Inputs in one call of a core. A CPU gains nothing from a batch, and would pay for padding."""
    return 1 if jax.default_backend() == "cpu" else 16


def find_boxes(
    network: Network[GlanceConfig], photos: Iterable[Rgb], min_score: float
) -> Iterator[Detections]:
    """Each photo's objects, in its own pixels and clipped to it."""
    size = network.config.size

    def canvas(photo: Rgb) -> tuple[Rgb, tuple[affine.View, tuple[int, ...]]]:
        view = affine.view_of(canvas_region(photo.shape), size)
        return affine.warp(photo, view, (size, size)), (view, photo.shape)

    core = partial(_boxes_chunk, network, np.float32(min_score))
    for found, (view, shape) in _in_chunks(core, map(canvas, photos)):
        boxes = affine.clip_xyxy(affine.move_xyxy(found.boxes, affine.inverse(view)), shape)
        real = (found.scores > 0) & (area_xyxy(boxes) > 0)
        yield Detections(boxes[real], found.scores[real], found.classes[real])


def find_masks(
    network: Network[EvidenceConfig], boxed: Iterable[tuple[Rgb, NDArray[Any]]], method: str
) -> Iterator[CropMask]:
    """A mask for each pair of a photo and an xyxy box."""
    size, margin = network.config.crop_size, network.config.margin

    def crop(photo: Rgb, box: NDArray[Any]) -> tuple[Rgb, NDArray[np.float64]]:
        region = grow_xyxy(affine.clip_xyxy(box, photo.shape), margin)
        return affine.warp(photo, affine.view_of(region, size), (size, size)), region

    def core(crops: Rgb) -> jax.Array:
        # JAX solves through SciPy's BLAS, whose idle threads spin and take a core from XLA.
        with _thread_pools().limit(limits=1, user_api="blas"):
            return _masks_chunk(network, method, crops).block_until_ready()

    for soft, region in _in_chunks(core, (crop(*pair) for pair in boxed)):
        yield CropMask(soft, region)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (The controller sees only libraries that are loaded.)

    return ThreadpoolController()


@jax.jit
def _boxes_chunk(network: Network[GlanceConfig], min_score: jax.Array, canvases: jax.Array) -> Any:
    return jax.vmap(lambda canvas: canvas_to_boxes(network, canvas, min_score))(canvases)


@partial(jax.jit, static_argnames="method")
def _masks_chunk(network: Network[EvidenceConfig], method: str, crops: jax.Array) -> jax.Array:
    soft = jax.vmap(lambda crop: crop_to_mask(network, crop, method))(crops)
    return (255 * soft + 0.5).astype(jnp.uint8)


def _in_chunks(
    core: Callable[[Rgb], Any], inputs: Iterator[tuple[Rgb, Note]]
) -> Iterator[tuple[Any, Note]]:
    """Runs a batched core over (image, note) pairs, and yields (output, note) pairs."""
    size = chunk_size()
    while chunk := list(islice(inputs, size)):
        images, notes = zip(*chunk, strict=True)
        outputs = jax.device_get(core(np.stack(images + images[-1:] * (size - len(images)))))
        for index, note in enumerate(notes):
            yield jax.tree.map(lambda rows, index=index: rows[index], outputs), note
