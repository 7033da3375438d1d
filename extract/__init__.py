"""Finds objects in a photo and cuts their masks.

>>> import extract, skimage.data
>>> targets = extract.segment_target(extract.load_params(), skimage.data.chelsea())
>>> targets.labels, targets.masks.shape
(['cat'], (1, 300, 451))
"""

from extract.api import detect_boxes, segment_batch, segment_target
from extract.drawing import draw
from extract.params import Params, load_params
from extract.results import Boxes, Targets
from vision_jax.errors import InputError

__all__ = [
    "Boxes",
    "InputError",
    "Params",
    "Targets",
    "detect_boxes",
    "draw",
    "load_params",
    "segment_batch",
    "segment_target",
]
