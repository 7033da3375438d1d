"""What `shadows=` gains: masks from true boxes, without and with it, for both solver methods.

python benchmarks/shadow_gain.py [FOLDER ...], each with COCO masks. Each is scored as it is, and
with a cast shadow composited for each object.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import extract
from cpnet_jax.compositor import with_cast_shadow
from extract.instances import Instance, read_coco
from extract.metrics import mask_iou

METHODS = ("paper", "learned")


def measure(params: extract.Params, instances: list[Instance], *, composited: bool) -> list[str]:
    """A row for each method. `shaded` is the part of an object that the network calls shadow."""
    ious, kept, shaded = defaultdict(list), defaultdict(int), 0
    for number, one in enumerate(instances):
        photo, truth = one.photo(), one.mask()
        if composited:
            photo = with_cast_shadow(np.random.default_rng(number), photo, truth)
        shadows = extract.detect_shadows(params, photo)
        shaded += np.count_nonzero(truth & shadows.mask)
        for method in METHODS:
            for fed in (False, True):
                options = {"boxes": one.box, "method": method, "shadows": shadows if fed else None}
                mask = extract.segment_target(params, photo, **options).masks[0]
                ious[method, fed].append(mask_iou(mask, truth))
                kept[method, fed] += np.count_nonzero(mask & truth & shadows.mask)
    rows = []
    for method in METHODS:
        without, with_ = (np.array(ious[method, fed]) for fed in (False, True))
        gain = with_ - without
        rows.append(
            f"`{method}` | {without.mean():.3f} | {with_.mean():.3f} | "
            f"{gain.mean():+.4f} ± {gain.std() / np.sqrt(len(gain)):.4f} | "
            f"{kept[method, False] / shaded:.1%} → {kept[method, True] / shaded:.1%}"
        )
    return rows


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    default = [Path("data/nuts"), Path("data/coco_mval")]
    parser.add_argument("folders", nargs="*", type=Path, default=default)
    params = extract.load_params()
    print("| data | method | IoU | with `shadows=` | gain ± standard error | shaded pixels kept |")
    print("|---" * 6 + "|")
    for folder in parser.parse_args().folders:
        instances = read_coco(folder, "val")
        for composited in (False, True):
            name = f"{folder.name}{', composited' * composited}"
            for row in measure(params, instances, composited=composited):
                print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
