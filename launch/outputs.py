"""The files that `launch.predict` writes for a photo."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import extract
from vision_jax.errors import InputError
from vision_jax.images import Rgb

OUTPUT = re.compile(r".+\.(overlay\.jpg|(mask|explain)-\d+\.png)")
MARKER = "model-labelled.json"
PHOTOS, MASKS, OVERLAYS = "ShadowImages", "ShadowMasks", "ShadowOverlays"
SPLITS = ("train", "val", "test")


def is_model_labelled(folder: Path) -> bool:
    """Whether `claim_labels` has marked this folder."""
    return (folder / MARKER).exists()


def is_output(path: Path, folder: Path) -> bool:
    """Whether a file found below a folder of inputs is one of ours, and so no input."""
    below = [parent for parent in path.parents if folder in parent.parents]
    return bool(OUTPUT.fullmatch(path.name)) or any(
        parent.name in (PHOTOS, MASKS, *SPLITS) and is_model_labelled(parent.parent)
        for parent in below
    )


def write_targets(
    photo: Rgb, targets: extract.Targets, source: str, stem: Path, figures: Iterable[Rgb] = ()
) -> Path:
    """Writes a photo's masks, JSON, overlay and any figures, and returns the overlay."""

    def numbered(kind: str) -> Iterator[Path]:
        return (Path(f"{stem}.{kind}-{number}.png") for number in count())

    for kind in ("mask", "explain"):  # An earlier run may have found more targets.
        for stale in takewhile(Path.exists, numbered(kind)):
            stale.unlink()
    for figure, path in zip(figures, numbered("explain"), strict=False):
        _write_picture(figure, path)
    record: dict[str, Any] = {"photo": source, **summary(targets)}
    for entry, one, path in zip(record["targets"], targets, numbered("mask"), strict=False):
        _write_mask(one.masks[0], path)
        entry["mask"] = path.name
    _with_folder(Path(f"{stem}.json")).write_text(json.dumps(record, indent=2) + "\n")
    return _write_picture(extract.draw(photo, targets), Path(f"{stem}.overlay.jpg"))


def summary(targets: extract.Targets) -> dict[str, Any]:
    """A photo's size and its targets, as JSON holds them."""
    entries = [
        {
            "label": one.labels[0],
            "score": round(float(one.scores[0]), 4),
            "box": [round(side, 1) for side in one.boxes[0].tolist()],
            "area": int(np.count_nonzero(inside)),
            "grasp": grasp and _grasp(grasp),
        }
        for one, (_, inside), grasp in zip(targets, targets.windows(), targets.grasps, strict=True)
    ]
    return {"width": targets.shape[1], "height": targets.shape[0], "targets": entries}


def claim_labels(out: Path, folders: Sequence[str], sources: Sequence[str]) -> None:
    """Marks a folder as model-labelled, unless it holds labels that are not ours to replace."""
    if not is_model_labelled(out) and any((out / name).exists() for name in folders):
        raise InputError(f"{out} holds a data set that no model labelled. Choose another --out.")
    _with_folder(out / MARKER).write_text(json.dumps({"model_labelled_by": sources}) + "\n")


def write_shadows(
    photo: Rgb, shadows: extract.Shadows, file: Path, name: Path, mask_name: Path, out: Path
) -> Path:
    """Adds a photo and its mask to a folder laid out as SBU is, and returns its overlay."""
    _write_mask(shadows.mask, out / MASKS / mask_name)
    copy_photo(file, out / PHOTOS / name)
    return _write_picture(extract.draw(photo, shadows), out / OVERLAYS / f"{name}.overlay.jpg")


def copy_photo(file: Path, copy: Path) -> None:
    """Copies a photo into a data set, unless that is where it is."""
    if not (copy.exists() and copy.samefile(file)):
        shutil.copyfile(file, _with_folder(copy))


def _grasp(grasp: extract.Grasp) -> dict[str, Any]:
    return {
        "point": grasp.point.tolist(),
        "angle": round(grasp.angle, 4),
        "width": round(grasp.width, 1),
        "contacts": grasp.contacts.round(1).tolist(),
        "finger_radius": round(grasp.finger_radius, 1),
        "clearance": round(grasp.clearance, 1) if np.isfinite(grasp.clearance) else None,
    }


def _write_mask(mask: NDArray[np.bool_], path: Path) -> None:
    cv2.imencode(".png", mask.view(np.uint8) * np.uint8(255))[1].tofile(_with_folder(path))


def _write_picture(picture: Rgb, path: Path) -> Path:
    Image.fromarray(picture).save(_with_folder(path), quality=92)
    return path


def _with_folder(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
