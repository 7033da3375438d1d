from functools import partial

import cv2
import numpy as np
import pytest

from glance_jax.examples import training_canvas
from glance_jax.labels import read_labels
from glance_jax.mimic import mimic_loss
from glance_jax.model import GlanceConfig
from vision_jax.dinov2 import Seen
from vision_jax.images import read_reduced


def colour_teacher(rgb):
    """Its features are each patch's mean colour."""
    return Seen(rgb, 1 + cv2.resize(np.float32(rgb), (30, 30), interpolation=cv2.INTER_AREA)[None])


@pytest.mark.parametrize("seed", range(12))
def test_augmented_boxes_and_features_stay_on_their_objects(shapes, seed):
    example = training_canvas(
        read_labels(shapes / "voc")["train"],
        GlanceConfig(("disc", "square"), size=256),
        seed,
        np.random.default_rng(seed),
        read=partial(read_reduced, side=70),
        turn_share=0.5,
        teacher=colour_teacher,
    )
    real = example["classes"] >= 0
    assert real.any()
    for box, label in zip(example["boxes"][real], example["classes"][real], strict=True):
        x, y = (box[:2] + box[2:]).astype(int) // 2
        for red, green, _ in (example["image"][y, x], example["features"][y // 16, x // 16]):
            assert (int(green) - int(red)) * (1 if label else -1) > 30


def test_mimic_loss_is_the_unexplained_variance_of_the_known_cells():
    taught = np.array([[1.0, 2], [3, 6], [0, 0]])
    assert mimic_loss(np.array([[1.0, 3], [3, 6], [9, 9]]), taught) == pytest.approx(1 / 10)
