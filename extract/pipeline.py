"""The host driver: it resizes and crops, and runs the two pure cores in fixed-size chunks.

Both steps stream, so they hold a few chunks of photos at a time, however many there are. Chunks run
side by side in threads: the networks' layers are too small for XLA to share one among cores.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from extract.accurate import AnyEvidenceConfig
from extract.colour import lab_from_rgb
from extract.crops import CropMask, cast_shadow, grow_xyxy
from extract.masks import PAPER_MARGIN, PAPER_SIZE, crop_to_mask, crop_to_steps
from extract.regions import Regions, find_regions
from extract.saliency import SALIENCY
from extract.solver import Solved
from glance_jax.boxes import area_xyxy
from glance_jax.detect import Detections, DetectorConfig, canvas_region, canvas_to_boxes
from vision_jax import affine
from vision_jax.affine import Pyramid
from vision_jax.compiling import core
from vision_jax.images import Rgb
from vision_jax.network import Network
from vision_jax.threads import in_threads, one_blas_thread

Item = TypeVar("Item")
Note = TypeVar("Note")

IN_FLIGHT = 4  # Even on two cores, as a thread waits for XLA most of the time.
SALIENCY_AREA = 600  # The photo's pixels for each superpixel, as near as
SALIENCY_GRIDS = (10, 14, 19)  # so many along each side allow. Each compiles once.
SALIENCY_TILE = 15  # A superpixel's side at the size that is worked on.


def chunk_size() -> int:
    """Inputs in one call of a core. A CPU gains little from a batch, and would pay for padding.

    There, two batched solves at once can also block all of XLA's threads, each on the other's.
    """
    return 1 if jax.default_backend() == "cpu" else 16


def chunked(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Lists of `chunk_size` items, of which the last may be shorter."""
    size, items = chunk_size(), iter(items)
    return iter(lambda: list(islice(items, size)), [])


def find_boxes(
    network: Network[DetectorConfig], photos: Iterable[Pyramid], min_score: float
) -> Iterator[Detections]:
    """Each photo's objects, in its own pixels and clipped to it."""
    size = network.config.size

    def canvas(photo: Pyramid) -> tuple[Rgb, tuple[affine.View, tuple[int, ...]]]:
        view = affine.view_of(canvas_region(photo.shape), size)
        return photo.warp(view, size), (view, photo.shape)

    detector = _boxes_chunk(network)

    def run(canvases: NDArray[np.uint8]) -> Any:
        return detector((canvases, np.float32(min_score)))

    for (boxes, scores, classes), (view, shape) in _in_chunks(canvas, run, photos):
        boxes = affine.move_xyxy(boxes[: np.count_nonzero(scores)], affine.inverse(view))
        real = np.flatnonzero(area_xyxy(boxes := affine.clip_xyxy(boxes, shape)) > 0)
        yield Detections(boxes[real], scores[real], classes[real])


class Boxed(NamedTuple):
    """An object to cut a mask for: its photo, its xyxy box, and the photo's shadow probability."""

    photo: Pyramid
    box: NDArray[Any]
    shadow: NDArray[np.float32] | None = None


def find_masks(
    network: Network[AnyEvidenceConfig], boxed: Iterable[Boxed], method: str
) -> Iterator[CropMask]:
    """A mask for each object. Either all have a `shadow`, or none."""

    def crop(one: Boxed) -> tuple[Any, tuple[NDArray[Any], NDArray[Any]]]:
        pixels, region = _cut(network.config, one.photo, one.box, method)
        shadow = None if one.shadow is None else cast_shadow(one.shadow, one.box, region)
        return (pixels, shadow), (region, grow_xyxy(one.box, 1))

    run = _masks_chunk(None if method == "paper" else network, method)  # That reads no weights.
    with one_blas_thread():
        for soft, (region, box) in _in_chunks(crop, run, boxed):
            # Where no colour stands out, the paper's method knows no more than the box.
            flat = method == "paper" and not soft.any()
            yield CropMask(np.full_like(soft, 255), box) if flat else CropMask(soft, region)


def mask_steps(
    network: Network[AnyEvidenceConfig], photo: Rgb, box: NDArray[Any], method: str
) -> tuple[Rgb, NDArray[np.float64], Solved]:
    """One box's crop, the xyxy region that it shows, and the solve on it."""
    crop, region = _cut(network.config, Pyramid(photo), box, method)
    with one_blas_thread():
        return crop, region, jax.device_get(_steps(network, crop, method)[0])


def find_saliency(photo: Rgb, method: str) -> NDArray[np.float32]:
    """A whole photo's saliency. It is worked on stretched over a square of tiles."""
    wanted = (len(photo) * photo.shape[1] / SALIENCY_AREA) ** 0.5
    side = SALIENCY_TILE * min(SALIENCY_GRIDS, key=lambda tiles: abs(tiles - wanted))
    small = affine.resize(photo, side, side)
    with one_blas_thread():
        saliency = np.asarray(_saliency(_regions(small), method))
    return np.asarray(cv2.resize(saliency, photo.shape[1::-1]).clip(0, 1), np.float32)


def _cut(
    config: AnyEvidenceConfig, photo: Pyramid, box: NDArray[Any], method: str
) -> tuple[Rgb, NDArray[np.float64]]:
    """The crop around a box, and the xyxy region that it shows."""
    box = affine.clip_xyxy(box, photo.shape)
    if method == "paper":
        region = affine.clip_xyxy(grow_xyxy(box, PAPER_MARGIN), photo.shape)
        view = affine.view_of(region, PAPER_SIZE)
        return photo.warp(view, PAPER_SIZE, fill=None), region
    region, size = grow_xyxy(box, config.margin), 2 * config.size
    return photo.warp(affine.view_of(region, size), size), region


@core
def _boxes_chunk(network: Network[DetectorConfig], inputs: Any) -> tuple[Any, ...]:
    return tuple(jax.vmap(partial(canvas_to_boxes, network), (0, None))(*inputs))


@core
def _masks_chunk(network: Network[AnyEvidenceConfig], inputs: Any, method: str) -> jax.Array:
    soft = jax.vmap(lambda crop, shadow: crop_to_mask(network, crop, method, shadow))(*inputs)
    return (255 * soft + 0.5).astype(jnp.uint8)


_steps = jax.jit(crop_to_steps, static_argnames="method")


@jax.jit
def _regions(rgb: jax.Array) -> Regions:  # Apart from `_saliency`, to compile once for all methods.
    return find_regions(lab_from_rgb(rgb), SALIENCY_TILE)


@partial(jax.jit, static_argnames="method")
def _saliency(regions: Regions, method: str) -> jax.Array:
    return SALIENCY[method](regions)[regions.labels]


def _in_chunks(
    prepare: Callable[[Item], tuple[Any, Note]],
    batched: Callable[[Any], Any],
    items: Iterable[Item],
) -> Iterator[tuple[Any, Note]]:
    """Prepares each item as a pytree and a note, and yields the batched core's output with that."""

    def run(chunk: list[Item]) -> list[tuple[Any, Note]]:
        trees, notes = zip(*map(prepare, chunk), strict=True)
        padded = trees + trees[-1:] * (chunk_size() - len(trees))
        outputs = batched(jax.tree.map(lambda *rows: np.array(rows), *padded))
        outputs = jax.tree.map(np.asarray, outputs)
        return [(jax.tree.map(itemgetter(row), outputs), note) for row, note in enumerate(notes)]

    return chain.from_iterable(in_threads(run, chunked(items), IN_FLIGHT))
