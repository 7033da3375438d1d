import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

from extract.evidence import EvidenceConfig, evidence_losses
from extract.examples import training_crop
from extract.instances import read_coco
from extract.metrics import edge_iou, mask_iou
from vision_jax.errors import InputError

MASK = np.zeros((4, 6), np.uint8, order="F")
MASK[1:3, 2:5] = 1
POLYGON = [[2, 1, 5, 1, 5, 3, 2, 3]]


def folder_with(tmp_path, *annotations, size=(6, 4)):
    (tmp_path / "images").mkdir()
    Image.new("RGB", size).save(tmp_path / "images/a.png")
    images = [{"id": 7, "file_name": "a.png", "width": 6, "height": 4}]
    labels = {"images": images, "annotations": [{"image_id": 7} | one for one in annotations]}
    (tmp_path / "annotations.json").write_text(json.dumps(labels), "utf-8-sig")
    return tmp_path


def test_polygons_and_both_kinds_of_rle_agree_and_crowds_are_left_out(tmp_path):
    folder = folder_with(
        tmp_path,
        {"segmentation": POLYGON},
        {"segmentation": {"size": [4, 6], "counts": [9, 2, 2, 2, 2, 2, 5]}},
        {"segmentation": {"size": [4, 6], "counts": rle.encode(MASK)["counts"].decode()}},
        {"segmentation": POLYGON, "iscrowd": 1},
    )
    instances = read_coco(folder, "train")
    np.testing.assert_array_equal([one.mask() for one in instances], [MASK] * 3)
    assert [one.box.tolist() for one in instances] == [[2, 1, 5, 3]] * 3


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({}, "'segmentation' is missing"),
        ({"segmentation": []}, "no polygon"),
        ({"segmentation": [[0, 0, 3, 0, float("nan"), 3]]}, "not finite"),
        ({"segmentation": {"size": [4, 6], "counts": [9, 2]}}, "add up to 11"),
        ({"segmentation": POLYGON, "image_id": 8}, "8 is missing"),
    ],
)
def test_a_bad_annotation_is_named(tmp_path, annotation, cause):
    with pytest.raises(InputError, match=rf"annotations\.json, at annotations\[0\].*{cause}"):
        read_coco(folder_with(tmp_path, annotation), "train")


def test_a_photo_of_another_size_than_its_masks_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.png is 4x6, but its masks are 6x4"):
        read_coco(folder_with(tmp_path, {"segmentation": POLYGON}, size=(4, 6)), "val")[0].photo()


@pytest.mark.parametrize("seed", range(8))
def test_an_augmented_mask_still_lies_on_its_object(shapes, seed):
    instances = read_coco(shapes / "coco", "train")
    example = training_crop(instances, EvidenceConfig(), seed, np.random.default_rng(seed))
    crop = example["image"][::2, ::2].astype(int)
    assert mask_iou(abs(crop - crop[32, 32]).max(-1) < 35, example["mask"] > 0.5) > 0.85


def test_ious_match_hand_worked_values():
    a, b = np.zeros((2, 160, 213), bool)  # A diagonal of 266 makes rims 2 pixels wide.
    a[:10, :10] = b[:10, 1:11] = True
    assert mask_iou(a, b) == pytest.approx(90 / 110)
    assert edge_iou(a, b) == pytest.approx(48 / 80)


def test_evidence_losses_match_hand_worked_values():
    terms = evidence_losses(np.zeros((1, 2, 2)), np.ones((1, 4, 4)))
    assert terms["pixel"] == pytest.approx(np.log(2))
    assert terms["jaccard"] == pytest.approx(1 - 8 / 17)
