"""Box labels as people have them: Pascal VOC, YOLO and COCO, from any of the usual tools."""

from glance_jax.labels.folder import LAYOUT, Labels, holds_labels, read_labels
from glance_jax.labels.photos import LabelledPhoto

__all__ = ["LAYOUT", "LabelledPhoto", "Labels", "holds_labels", "read_labels"]
