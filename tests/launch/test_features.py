import re

import numpy as np
from pycocotools.coco import COCO

from extract.instances import read_coco
from extract.metrics import mask_iou
from launch import runs, teach
from launch.config import preset
from launch.evaluate import evaluate
from launch.features import FeatureCache
from launch.train import train_and_evaluate


def test_the_cache_stays_within_its_limit_and_changes_no_feature(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(3, 56, 56, 3), dtype=np.uint8)
    limit = 110_000  # Room for two.
    first, again = (
        [FeatureCache(tmp_path, limit).see(rgb).taps for rgb in images] for _ in range(2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first[0], first[1])
    assert len(list(tmp_path.iterdir())) == 2


def test_a_head_learns_from_cached_features_and_its_run_holds_no_trunk(shapes, tmp_path):
    settings = ["steps=80", "model.size=56", "model.width=4", "validation_share=0.1"]
    train_and_evaluate(preset("extract_accurate", [*settings, f"data={shapes / 'coco'}"]), tmp_path)
    (table,) = evaluate([str(tmp_path)])
    assert float(re.search(r"learned +(\S+)", table)[1]) > 0.8
    assert (tmp_path / "weights.safetensors").stat().st_size < 1e6
    assert not (tmp_path / runs.FEATURES).exists()


def test_boxes_become_model_labelled_masks_that_pycocotools_and_training_read(
    params, shapes, tmp_path
):
    assert not teach.label_boxes(params, shapes / "voc", tmp_path, "learned", ["fast"])
    labels = COCO(tmp_path / "val/annotations.json")
    assert "model-labelled" in labels.dataset["info"]["description"]
    for one, truth in zip(labels.anns.values(), read_coco(shapes / "coco", "val"), strict=True):
        assert mask_iou(labels.annToMask(one) > 0, truth.mask()) > 0.8
    assert [labels.cats[labels.anns[n]["category_id"]]["name"] for n in (1, 2)] == [
        "disc",
        "square",
    ]
    assert len(read_coco(tmp_path, "train")) == 48
