"""Our AP beside pycocotools', under its rules, on real labels and a real detector's output.

python benchmarks/ap_check.py [FOLDER], where FOLDER holds the VOC sample of Padilla et al.'s
review_object_detection_metrics: voc.names, gts/coco_format_v1/ and dets/abs_xyx2y2/.
"""

import argparse
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from glance_jax import coco, metrics
from glance_jax.detect import Detections
from glance_jax.labels import LabelledPhoto


def main(folder: Path) -> None:
    """Prints both figures at ten IoUs, and fails if they differ."""
    classes = (folder / "voc.names").read_text().split()
    labels = COCO(folder / "gts/coco_format_v1/instances_default.json")
    ids = coco.category_ids(classes, labels.dataset["categories"])
    photos, found, records = [], [], []
    for image_id, image in sorted(labels.imgs.items()):
        objects = labels.imgToAnns[image_id]
        xywh = np.reshape([one["bbox"] for one in objects], (-1, 4))
        xyxy = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])
        names = tuple(labels.cats[one["category_id"]]["name"] for one in objects)
        photos.append(
            LabelledPhoto(Path(image["file_name"]), xyxy, names, np.zeros(len(xyxy), bool))
        )
        path = folder / f"dets/abs_xyx2y2/{photos[-1].path.stem}.txt"
        rows = np.array(path.read_text().split() if path.exists() else [], float).reshape(-1, 6)
        rows = rows[np.argsort(-rows[:, 1], kind="stable")]
        found.append(Detections(rows[:, 2:], rows[:, 1], rows[:, 0].astype(int)))
        for box, score, label in zip(*found[-1], strict=True):
            records.append(coco.record(image_id, ids[classes[label]], box, score=score))

    scorer = COCOeval(labels, labels.loadRes(records), "bbox")
    scorer.evaluate()
    scorer.accumulate()
    for iou, precision in zip(scorer.params.iouThrs, scorer.eval["precision"], strict=True):
        theirs = precision[..., 0, -1].mean(where=precision[..., 0, -1] >= 0)
        matches = metrics.match(found, photos, classes, min_iou=iou, coco_rules=True)
        ours = np.mean([metrics.average_precision(one, 101) for one in matches.values()])
        print(f"IoU {iou:.2f}: ours {100 * ours:.4f}, pycocotools {100 * theirs:.4f}")
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("data/formats"))
    main(parser.parse_args().folder)
