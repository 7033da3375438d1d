"""Fine-tunes by the command that users run, and scores the result on photos that it never saw.

python benchmarks/finetune.py fruit [--photos 10 25 ...] [--config=glance_finetune_accurate]
python benchmarks/finetune.py nuts
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pycocotools import mask as rle

import extract
from extract.instances import read_coco_file
from glance_jax.labels import read_labels
from launch.evaluate import evaluate


def fruit(folder: Path, count: int) -> None:
    """Links so many training photos, always in one seeded order, and all the test photos."""
    photos = read_labels(Path("data/fruit"))["train"]
    (folder / "train").mkdir()
    (folder / "test").symlink_to(Path("data/fruit/test").absolute())
    for index in np.random.RandomState(0).permutation(len(photos))[:count]:
        for file in (photos[index].path, photos[index].path.with_suffix(".xml")):
            (folder / "train" / file.name).symlink_to(file.absolute())


def nuts(folder: Path, count: int) -> None:
    """Photos whose number divides by 3 are for testing. The others lose their polygons."""
    labels = json.loads(Path("data/nuts/trainval.json").read_bytes())
    for split, tested in (("train", False), ("test", True)):
        images = [
            i for i in labels["images"] if (int(Path(i["file_name"]).stem) % 3 == 0) == tested
        ]
        images = images if tested else images[:count]
        (folder / split / "images").mkdir(parents=True)
        for name in (image["file_name"] for image in images):
            (folder / split / "images" / name).symlink_to(Path("data/nuts/images", name).absolute())
        annotations = [
            one if tested else one | {"segmentation": []}
            for one in labels["annotations"]
            if one["image_id"] in {image["id"] for image in images}
        ]
        content = labels | {"images": images, "annotations": annotations}
        (folder / split / "annotations.json").write_text(json.dumps(content))


def grasp_figures(params: extract.Params, folder: Path) -> str:
    """How many grasp points lie on a true object, and how many fingers would hit another."""
    labels, inside, hits, warned = read_coco_file(folder, "val"), [], [], []
    for image_id in labels.images:
        objects = [one for one in labels.annotations if one["image_id"] == image_id]
        truths = np.array([rle.decode(one["segmentation"]) > 0 for one in objects])
        y, x = np.indices(truths.shape[1:]) + 0.5
        for one in extract.segment_target(params, labels.photo(image_id)):
            if (grasp := one.grasps[0]) is None:
                inside.append(False)
                continue
            own = (truths & one.masks[0]).sum((1, 2)).argmax()
            inside.append(truths[own, int(grasp.point[1]), int(grasp.point[0])])
            tips = np.any(
                [np.hypot(x - a, y - b) <= grasp.finger_radius for a, b in grasp.fingers], 0
            )
            hits.append((np.delete(truths, own, 0) & tips).any())
            warned.append(hits[-1] and grasp.clearance <= 0)
    return (
        f"{sum(inside)} of {len(inside)} points lie inside their true polygon. {sum(hits)} grasps "
        f"would hit another object, of which {sum(warned)} have a negative clearance."
    )


def main() -> None:
    """Prints a line for each run."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["fruit", "nuts"])
    parser.add_argument("--photos", type=int, nargs="+", default=[1000], help="all by default")
    parser.add_argument("--config", default="glance_finetune")
    args, changes = parser.parse_known_args()
    for count in args.photos:
        with tempfile.TemporaryDirectory() as name:
            data, run = Path(name, "data"), Path(name, "run")
            data.mkdir()
            {"fruit": fruit, "nuts": nuts}[args.data](data, count)
            flags = [f"--config={args.config}", f"--data={data}", f"--workdir={run}", *changes]
            start = time.perf_counter()
            subprocess.run([sys.executable, "-m", "launch.train", *flags], check=True)
            seconds = time.perf_counter() - start
            rows = json.loads((run / "evaluation/final.json").read_text())["voc"]
            aps = ", ".join(f"{r['mAP']:.1f} {r['form']}" for r in rows if r["iou"] == 0.5)
            count = len(read_labels(data)["train"])
            print(f"{args.config} on {count} {args.data} photos: mAP {aps}, in {seconds:.0f} s")
            if args.data == "nuts":
                print(
                    *evaluate([str(run)]), grasp_figures(extract.load_params(run), data), sep="\n"
                )


if __name__ == "__main__":
    main()
