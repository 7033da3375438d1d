import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

import extract
from launch.config import preset
from launch.evaluate import evaluate
from launch.tasks import glance
from launch.train import train_and_evaluate


def test_the_papers_detector_learns_and_is_scored_in_the_papers_forms(shapes, tmp_path):
    settings = "steps=150 batch_size=8 augment=false learning_rate=5e-3 validation_share=0"
    model = "model.size=96 model.width=2 model.classes=disc,square"
    config = preset("glance_voc", [*settings.split(), *model.split(), f"data={shapes / 'voc'}"])
    train_and_evaluate(config, tmp_path)

    (table,) = evaluate([str(tmp_path)])
    record = json.loads(next(tmp_path.glob("evaluation/*.json")).read_text())
    figures = {(row["iou"], row["form"]): row["mAP"] for row in record["voc"]}
    assert len(figures) == 10
    assert figures[0.4, "all-point"] > 70
    assert f"{figures[0.4, 'all-point']:.1f}" == re.search(r"mAP.* (\S+)\n", table)[1]
    assert Image.open(next(tmp_path.glob("evaluation/*.pr.png"))).width > 600

    photo = shapes / "voc/VOC2007/JPEGImages/1.jpg"
    assert extract.segment_target(extract.load_params(tmp_path), photo).labels[0] == "square"


@pytest.mark.parametrize(("name", "photos"), [("glance_voc", 2 * 3), ("glance_fast", 2 * 2)])
def test_the_paper_trains_on_both_years_trainval_where_there_is_a_test_list(
    shapes, tmp_path, name, photos
):
    lists = {"train": "0 1", "val": "2 4", "trainval": "0 1 2 4", "test": "6"}
    for year in ("VOC2007", "VOC2012"):
        folder = shutil.copytree(shapes / "voc/VOC2007", tmp_path / "VOCdevkit" / year)
        for split, stems in lists.items():
            (folder / f"ImageSets/Main/{split}.txt").write_text("\n".join(stems.split()))
    (folder / "Annotations/6.xml").unlink()  # 2012 publishes no test labels.
    config = preset(name, ["model.classes=disc", f"data={tmp_path}"])
    assert glance.task(config, config.model, None).size == photos
    assert len(glance.read_labels(tmp_path)["test"]) == 1


def test_coco_ap_goes_from_photo_to_mask(params, cat, tmp_path):
    target = extract.segment_target(params, cat)
    (tmp_path / "images").mkdir()
    Image.fromarray(cat).save(tmp_path / "images/cat.png")
    half = target.masks[0] & (np.arange(451) < 200)
    (x0, y0, x1, y1), coded = target.boxes[0].tolist(), rle.encode(np.asfortranarray(half))
    annotation = {"image_id": 5, "category_id": 17, "bbox": [x0, y0, x1 - x0, y1 - y0]}
    labels = {
        "images": [{"id": 5, "file_name": "cat.png", "width": 451, "height": 300}],
        "annotations": [
            annotation | {"segmentation": coded | {"counts": coded["counts"].decode()}}
        ],
        "categories": [{"id": 17, "name": "cat"}],
    }
    (tmp_path / "annotations.json").write_text(json.dumps(labels))

    boxes, masks = evaluate(["fast"], [tmp_path], out=tmp_path / "out")

    figures = json.loads(next(tmp_path.glob("out/*.json")).read_text())["coco"]
    assert (figures["box"]["AP"], figures["mask"]["AP75"]) == pytest.approx((100, 0))
    assert re.search(r"box +100\.0", boxes)
    assert re.search(r"paper +0\.\d+", masks)
