"""Photo in, boxes, masks and shadows out."""

import os
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from cpnet_jax.accurate import ShadowConfig
from cpnet_jax.predict import Shadows, merged, scale_maps
from extract import pipeline
from extract.crops import checked_xyxy
from extract.masks import METHODS
from extract.params import Params
from extract.results import Boxes, Targets
from extract.saliency import SALIENCY
from vision_jax.errors import InputError, unknown
from vision_jax.images import ImageLike, Rgb, as_rgb
from vision_jax.network import Network

GIVEN_LABEL = "object"


def detect_boxes(
    params: Params,
    img: ImageLike,
    *,
    target: str | Iterable[str] | None = None,
    min_score: float | None = None,
) -> Boxes:
    """The boxes, scores and labels of `segment_target`, without the work of the masks."""
    return _detect(params, [as_rgb(img)], *checked_filter(params, target, min_score))[0]


def segment_target(
    params: Params,
    img: ImageLike,
    *,
    target: str | Iterable[str] | None = None,
    boxes: ArrayLike | None = None,
    method: str = "learned",
    min_score: float | None = None,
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

    Returns:
        The targets, best first. It is empty if the photo shows none.

    Raises:
        InputError: If the photo, a box, a name or a setting cannot be used.
    """
    given = None if boxes is None else [boxes]
    return segment_batch(
        params, [img], target=target, boxes=given, method=method, min_score=min_score
    )[0]


def segment_batch(
    params: Params,
    imgs: Iterable[ImageLike],
    *,
    target: str | Iterable[str] | None = None,
    boxes: Sequence[ArrayLike] | None = None,
    method: str = "learned",
    min_score: float | None = None,
) -> list[Targets]:
    """`segment_target` for photos of any sizes. `boxes`, if given, has one array for each."""
    if isinstance(imgs, str | os.PathLike | Image.Image) or getattr(imgs, "ndim", 0) in (2, 3):
        raise InputError("segment_batch takes a list of photos. For one, call segment_target.")
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if boxes is not None:
        if target is not None or min_score is not None:
            raise InputError("boxes= replaces detection, so target= and min_score= do not apply.")
        if len(imgs := list(imgs)) != len(boxes):
            raise InputError(f"Got {len(imgs)} photos, but {len(boxes)} arrays of boxes.")
    wanted, threshold = checked_filter(params, target, min_score)

    results: list[Targets] = []
    photos = map(as_rgb, imgs)
    while chunk := list(islice(photos, pipeline.chunk_size())):
        if boxes is None:
            found = _detect(params, chunk, wanted, threshold)
        else:
            found = [_given(photo, boxes[n]) for n, photo in enumerate(chunk, len(results))]
        boxed = ((photo, box) for photo, one in zip(chunk, found, strict=True) for box in one.boxes)
        masks = pipeline.find_masks(params.evidence, boxed, method)
        results += [Targets(**vars(one), crop_masks=list(islice(masks, len(one)))) for one in found]
    return results


def detect_shadows(params: Params, img: ImageLike, *, merge: str | None = None) -> Shadows:
    """Finds the shadows in a photo.

    Args:
        params: From `load_params`, with "accurate" or a shadow run among its sources.
        img: An RGB array, a PIL image or a path.
        merge: "or" or "mean": how the maps of the scales are merged. The weights' own by default.

    Raises:
        InputError: If the photo cannot be used, or `params` has no shadow network.
    """
    network, photo = shadow_network(params), as_rgb(img)
    config = network.config
    return merged(scale_maps(network, photo), photo.shape, merge or config.merge, config.threshold)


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


def shadow_network(params: Params) -> Network[ShadowConfig]:
    """`params.shadow`, which "fast" does not fill."""
    if params.shadow is None:
        raise InputError(
            'These params have no shadow network. Name "accurate", or a shadow run, in '
            "`load_params` or --params."
        )
    return params.shadow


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


def _detect(params: Params, photos: list[Rgb], wanted: list[str], min_score: float) -> list[Boxes]:
    classes, results = params.glance.config.classes, []
    found = pipeline.find_boxes(params.glance, photos, min_score)
    for photo, (boxes, scores, labels) in zip(photos, found, strict=True):
        names = [classes[label] for label in labels]
        every = Boxes(np.asarray(boxes, np.float32), np.asarray(scores), names, photo.shape[:2])
        results.append(every[[row for row, name in enumerate(names) if name in wanted]])
    return results


def _given(photo: Rgb, boxes: ArrayLike) -> Boxes:
    xyxy = checked_xyxy(boxes, photo.shape).astype(np.float32)
    return Boxes(xyxy, np.ones(len(xyxy), np.float32), [GIVEN_LABEL] * len(xyxy), photo.shape[:2])
