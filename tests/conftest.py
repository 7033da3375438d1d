import json
import os
import tempfile

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image

import extract
from launch.command import keep_compiled_code


def pytest_configure(config):
    """Gives each worker cores of its own. XLA's threads would spin on the other's.

    All workers and commands share one new compilation cache.
    """
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name
    keep_compiled_code()
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores, count = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: count] or cores)


@pytest.fixture(scope="session")
def params():
    return extract.load_params()


@pytest.fixture(scope="session")
def cat():
    return skimage.data.chelsea()


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """Discs and squares on plain grounds, labelled both as VOC boxes and as COCO masks."""
    root, rng = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0)
    voc = root / "voc/VOC2007"
    for folder in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (voc / folder).mkdir(parents=True)
    for split, numbers in (("train", range(48)), ("val", range(48, 56))):
        coco = root / "coco" / split
        (coco / "images").mkdir(parents=True)
        labels = {"images": [], "annotations": []}
        for n in numbers:
            name, centre, radius = ("disc", "square")[n % 2], rng.integers(28, 52, 2), 20 + n % 6
            sides = 24 if name == "disc" else 4
            angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
            outline = np.rint(centre + radius * np.c_[np.cos(angles), np.sin(angles)]).astype(int)
            photo = np.full((80, 96, 3), rng.integers(0, 150, 3), np.uint8)
            cv2.fillPoly(photo, [outline], (250, 60, 60) if name == "disc" else (60, 250, 250))
            for folder in (voc / "JPEGImages", coco / "images"):
                Image.fromarray(photo).save(folder / f"{n}.jpg")
            (x0, y0), (x1, y1) = outline.min(0) + 1, outline.max(0) + 1
            (voc / f"Annotations/{n}.xml").write_text(
                f"<annotation><object><name>{name}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
                f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object></annotation>"
            )
            labels["images"].append({"id": n, "file_name": f"{n}.jpg", "width": 96, "height": 80})
            polygon = (outline.ravel() + 0.5).tolist()
            labels["annotations"].append({"image_id": n, "segmentation": [polygon]})
        (voc / f"ImageSets/Main/{split}.txt").write_text("\n".join(map(str, numbers)))
        (coco / "annotations.json").write_text(json.dumps(labels))
    return root
