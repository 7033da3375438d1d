"""Writes the tables and the picture of docs/comparison.md. Run it on an idle machine."""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from methods import Method, methods
from PIL import Image
from timing import fill, interleaved, peer, time_each

import extract
from extract import pipeline
from extract.drawing import sheet
from extract.grasps import find_grasps
from extract.instances import read_coco
from extract.metrics import edge_iou, mask_iou
from launch.evaluate import evaluate
from vision_jax import pictures
from vision_jax.affine import Pyramid

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs/comparison.md"
SHOWN = [
    (skimage.data.coffee, [75, 15, 482, 390]),
    (skimage.data.astronaut, [18, 14, 365, 511]),
    (lambda: skimage.data.stereo_motorcycle()[0], [115, 72, 688, 452]),
]


def mask_rows(named: dict[str, Method], count: int) -> list[list[str]]:
    """Each method's IoU and edge IoU on both sets, and its median time."""
    sets = [read_coco(Path("data", name), "val")[:count] for name in ("grabcut", "coco_mval")]
    rows = []
    for name, method in named.items():
        method(sets[0][0].photo(), sets[0][0].box)  # A warm-up.
        cells, seconds = [], []
        for instances in sets:
            scores = []
            for one in instances:
                mask, taken = method(one.photo(), one.box)
                scores.append((mask_iou(mask, one.mask()), edge_iou(mask, one.mask())))
                seconds.append(taken)
            cells += [f"{mean:.3f}" for mean in np.mean(scores, axis=0)]
        rows.append([name, *cells, f"{1e3 * np.median(seconds):,.1f}"])
        print(*rows[-1], flush=True)
    return rows


def picture(named: dict[str, Method]) -> Image.Image:
    """Each method's mask on three of scikit-image's photos, in two blocks of five."""
    rows = []
    for load, box in SHOWN:
        rows.append([])
        for name, method in named.items():
            mask, _ = method(photo := load().copy(), np.array(box, float))
            pictures.tint(photo, mask, pictures.PALETTE[0], 2)
            rows[-1].append((name, photo))
    return Image.fromarray(sheet([row[:5] for row in rows] + [row[5:] for row in rows], 200))


def ap_rows() -> list[list[str]]:
    """Each tier's COCO box and mask AP, from the photo."""
    rows = []
    for tier in ("fast", "accurate"):
        with tempfile.TemporaryDirectory() as out:
            print(next(evaluate([tier], [Path("data/coco")], out=out)))  # The detector's is first.
            aps = json.loads(next(Path(out).glob("*.json")).read_text())["coco"]
        rows.append([tier, *(f"{aps[kind][ap]:.1f}" for kind in aps for ap in ("AP", "AP50"))])
    return rows


def module_rows() -> list[list[str]]:
    """Median times on scikit-image's cat at 640x480."""
    params, frame = extract.load_params(), cv2.resize(skimage.data.chelsea(), (640, 480))
    boxed = pipeline.Boxed(Pyramid(frame), extract.detect_boxes(params, frame).boxes[0])

    def median(function: Callable[..., object], *args: object) -> float:
        case = partial(time_each, lambda _: function(*args), range(30))
        return 1e3 * float(np.median(interleaved({"": case}, 2)[""]))

    def cut(method: str) -> object:
        return next(pipeline.find_masks(params.evidence, [boxed], method))

    evidence, enlarged = median(cut, "evidence"), partial(cut("learned").enlarged, frame.shape)
    rows = [
        ("resize, detector and NMS", median(extract.detect_boxes, params, frame), ""),
        ("a target's crop and evidence", evidence, ""),
        ("its superpixels and solve", median(cut, "learned") - evidence, ""),
        ("its mask at full size", median(enlarged), ""),
        ("its grasp", median(find_grasps, [enlarged()]), ""),
        ("`detect_shadows`", median(extract.detect_shadows, params, frame), ""),
        ("the paper's method on a 100x100 patch", median(cut, "paper"), "17.9"),
        (
            "the same on a whole 400x300 photo",
            median(extract.saliency_map, cv2.resize(frame, (400, 300))),
            "722",
        ),
    ]
    return [[name, f"{ours:.1f}", paper] for name, ours, paper in rows]


def main() -> None:
    """Measures, and writes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["masks", "ap", "modules"])
    args = parser.parse_args()
    if "masks" in args.tables:
        with peer("sam_peer.py") as ask:
            named = methods(ask)
            picture(named).save(PAGE.with_suffix(".jpg"), quality=85)
            fill(PAGE, "From a box to a mask", mask_rows(named, 50))
    if "ap" in args.tables:
        fill(PAGE, "From a photo to masks", ap_rows())
    if "modules" in args.tables:
        fill(PAGE, "Time by module", module_rows())


if __name__ == "__main__":
    main()
