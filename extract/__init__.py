"""Finds objects in a photo and cuts their masks, and finds shadows.

>>> import extract, skimage.data
>>> targets = extract.segment_target(extract.load_params(), skimage.data.chelsea())
>>> targets.labels, targets.masks.shape
(['cat'], (1, 300, 451))
"""

from cpnet_jax.predict import Shadows
from extract.api import detect_boxes, detect_shadows, saliency_map, segment_batch, segment_target
from extract.drawing import draw
from extract.grasps import Grasp
from extract.params import Params, load_params
from extract.results import Boxes, Targets
from vision_jax.errors import InputError

__all__ = [
    "Boxes",
    "Grasp",
    "InputError",
    "Params",
    "Shadows",
    "Targets",
    "detect_boxes",
    "detect_shadows",
    "draw",
    "load_params",
    "saliency_map",
    "segment_batch",
    "segment_target",
]
