"""Photo in, boxes, masks and shadows out."""

import dataclasses
import math
import os
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from cpnet_jax.predict import Shadows, merged, scale_maps
from extract import pipeline
from extract.crops import checked_xyxy
from extract.depth import checked_depth
from extract.masks import METHODS
from extract.params import Params
from extract.results import Boxes, Targets
from extract.saliency import SALIENCY
from extract.scene import Scene
from vision_jax.affine import Pyramid
from vision_jax.errors import InputError, unknown
from vision_jax.images import ImageLike, as_rgb
from vision_jax.pictures import preview
from vision_jax.threads import in_threads

GIVEN_LABEL = "object"


def detect_boxes(
    params: Params,
    img: ImageLike,
    *,
    target: str | Iterable[str] | None = None,
    min_score: float | None = None,
) -> Boxes:
    """The boxes, scores and labels of `segment_target`, without the work of the masks."""
    photo = Pyramid(as_rgb(img), params.glance.config.size)
    return _detect(params, [photo], *checked_filter(params, target, min_score))[0]


def segment_target(
    params: Params,
    img: ImageLike,
    *,
    target: str | Iterable[str] | None = None,
    boxes: ArrayLike | None = None,
    method: str = "learned",
    min_score: float | None = None,
    shadows: Shadows | None = None,
    depth: ArrayLike | None = None,
    intrinsics: ArrayLike | None = None,
    depth_scale: float | None = None,
) -> Targets:
    """Finds the objects in a photo, and cuts a mask for each.

    Args:
        params: From `load_params`.
        img: An RGB array, a PIL image or a path.
        target: The class name, or names, to keep. All classes by default.
        boxes: (n, 4) x0 y0 x1 y1 to use in place of detection. Each gets one mask, in order,
            with the label "object" and a score of 1.
        method: "learned"; "evidence" for the network alone, without superpixels and solver; or
            "paper" for the published method, which goes by colour alone.
        min_score: The lowest score to keep. By default, the one chosen for these weights.
        shadows: From `detect_shadows` on this photo. The solver takes cast shadows for background,
            which helps "paper".
        depth: (height, width) float metres along the camera's axis, aligned to the photo, with 0 or
            NaN in its holes. With `intrinsics`, it gives the grasps their 3-D fields.
        intrinsics: The camera's 3x3 matrix, in this photo's pixels.
        depth_scale: Metres for each unit of `depth`. Integer depth needs it.

    Returns:
        The targets, best first. It is empty if the photo shows none.

    Raises:
        InputError: If the photo, a box, a name or a setting cannot be used.
    """
    return segment_batch(
        params,
        [img],
        target=target,
        boxes=None if boxes is None else [boxes],
        method=method,
        min_score=min_score,
        shadows=None if shadows is None else [shadows],
        depth=None if depth is None else [depth],
        intrinsics=intrinsics,
        depth_scale=depth_scale,
    )[0]


def segment_batch(
    params: Params,
    imgs: Iterable[ImageLike],
    *,
    target: str | Iterable[str] | None = None,
    boxes: Sequence[ArrayLike] | None = None,
    method: str = "learned",
    min_score: float | None = None,
    shadows: Sequence[Shadows] | None = None,
    depth: Sequence[ArrayLike] | None = None,
    intrinsics: ArrayLike | None = None,
    depth_scale: float | None = None,
) -> list[Targets]:
    """`segment_target` for photos of any sizes. `boxes`, `shadows` and `depth` have one each."""
    if isinstance(imgs, str | os.PathLike | Image.Image) or getattr(imgs, "ndim", 0) in (2, 3):
        raise InputError("segment_batch takes a list of photos. For one, call segment_target.")
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if boxes is not None and (target is not None or min_score is not None):
        raise InputError("boxes= replaces detection, so target= and min_score= do not apply.")
    if shadows is not None and method == "evidence":
        raise InputError('shadows= goes into the solver, which method="evidence" does not run.')
    if (depth is None) != (intrinsics is None) or (depth is None and depth_scale is not None):
        raise InputError("depth= and intrinsics= go together, and depth_scale= needs both.")
    if not isinstance(imgs, Sequence):  # Photos are taken ahead, and a camera reuses its buffer.
        imgs = (img if isinstance(img, str | os.PathLike) else as_rgb(img).copy() for img in imgs)
    for name, entries in (("arrays of boxes", boxes), ("shadows", shadows), ("depth maps", depth)):
        if entries is not None and (count := len(imgs := list(imgs))) != len(entries):
            raise InputError(f"Got {count} photos, but {len(entries)} {name}.")
    wanted, threshold = checked_filter(params, target, min_score)

    def segment(chunk: list[tuple[int, ImageLike]]) -> list[Targets]:
        side = params.glance.config.size if boxes is None else math.inf
        photos = {n: Pyramid(as_rgb(img), side) for n, img in chunk}
        if boxes is None:
            found = _detect(params, [*photos.values()], wanted, threshold)
        else:
            found = [_given(photo, boxes[n]) for n, photo in photos.items()]
        boxed = (
            pipeline.Boxed(photo, box, shade)
            for (n, photo), one in zip(photos.items(), found, strict=True)
            for shade in [None if shadows is None else _probability(photo, shadows[n])]
            for box in one.boxes
        )
        masks, results = iter([*pipeline.find_masks(params.evidence, boxed, method)]), []
        for n, one in zip(photos, found, strict=True):
            metres = None
            if depth is not None and intrinsics is not None:
                metres = checked_depth(depth[n], intrinsics, depth_scale, one.shape)
            scores = one.scores.copy() if boxes is None else None
            scene = Scene([*islice(masks, len(one))], one.shape, scores, metres)
            results.append(Targets(**vars(one), scene=scene, rows=np.arange(len(one))))
        return results

    # Pillow's images decode lazily, which two threads must not do to one.
    safe = (as_rgb(img) if isinstance(img, Image.Image) else img for img in imgs)
    return [*chain.from_iterable(in_threads(segment, pipeline.chunked(enumerate(safe))))]


def detect_shadows(params: Params, img: ImageLike, *, merge: str | None = None) -> Shadows:
    """Finds the shadows in a photo.

    Args:
        params: From `load_params`.
        img: An RGB array, a PIL image or a path.
        merge: "or" or "mean": how the maps of the scales are merged. The weights' own by default.

    Raises:
        InputError: If the photo cannot be used.
    """
    config, photo = params.shadow.config, as_rgb(img)
    maps = scale_maps(params.shadow, photo)
    shadows = merged(maps, photo.shape, merge or config.merge, config.threshold)
    return dataclasses.replace(shadows, preview=preview(photo))


def saliency_map(img: ImageLike, method: str = "rbd") -> NDArray[np.float32]:
    """How much each pixel of a whole photo stands out, as (height, width) in 0..1.

    Args:
        img: An RGB array, a PIL image or a path.
        method: "rbd", the paper's robust background detection; or one of those that it is
            compared with: "sf", saliency filters, or "gs", geodesic saliency.
    """
    if method not in SALIENCY:
        raise unknown("method", method, SALIENCY)
    return pipeline.find_saliency(as_rgb(img), method)


def checked_filter(
    params: Params, target: str | Iterable[str] | None, min_score: float | None
) -> tuple[list[str], float]:
    """The classes to keep and the lowest score, with the defaults of these weights filled in."""
    config = params.glance.config
    wanted = (
        [target] if isinstance(target, str) else [*(config.classes if target is None else target)]
    )
    for name in wanted:
        if name not in config.classes:
            raise unknown("class", name, config.classes)
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"min_score must be from 0 to 1, not {min_score}.")
    return wanted, config.min_score if min_score is None else min_score


def _detect(
    params: Params, photos: list[Pyramid], wanted: list[str], min_score: float
) -> list[Boxes]:
    classes, results = params.glance.config.classes, []
    found = pipeline.find_boxes(params.glance, photos, min_score)
    for photo, (boxes, scores, labels) in zip(photos, found, strict=True):
        names = [classes[label] for label in labels]
        columns = np.asarray(boxes, np.float32), np.asarray(scores), names, np.asarray(labels)
        every = Boxes(*columns, photo.shape[:2], preview(photo.levels[0]))
        results.append(every[[row for row, name in enumerate(names) if name in wanted]])
    return results


def _given(photo: Pyramid, boxes: ArrayLike) -> Boxes:
    xyxy = checked_xyxy(boxes, photo.shape).astype(np.float32)
    scores, ids = np.ones(len(xyxy), np.float32), np.zeros(len(xyxy), np.int32)
    return Boxes(
        xyxy, scores, [GIVEN_LABEL] * len(xyxy), ids, photo.shape[:2], preview(photo.levels[0])
    )


def _probability(photo: Pyramid, shadows: Shadows) -> NDArray[np.float32]:
    if not isinstance(shadows, Shadows):
        raise InputError(f"shadows= takes the result of detect_shadows, not {type(shadows)}.")
    if shadows.shape != photo.shape[:2]:
        raise InputError(
            f"shadows= is for a photo of shape {shadows.shape}, not {photo.shape[:2]}."
        )
    return shadows.probability
