import json
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image, ImageOps

from glance_jax.labels import read_labels
from vision_jax.errors import InputError

BOXES, NAMES = [[10, 5, 30, 45], [50, 20, 100, 50]], ("écrou", "no")
ROWS = "0 0.2 0.5 0.2 0.8\n1 0.75 0.7 0.5 0.6\n"
YAML = "names: [écrou, no]\n"


def xml(boxes=BOXES, names=NAMES, size=(100, 50), extra=""):
    objects = "".join(
        f"<object><name>{name}</name>{extra}<bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>\n"
        for name, (x0, y0, x1, y1) in zip(names, boxes, strict=False)
    )
    return (
        "<annotation>\n<filename>stale.jpg</filename><path>C:\\old\\stale.jpg</path>\n"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n{objects}</annotation>"
    )


def coco(name="a.jpg", **changes):
    rows = [
        {"image_id": 4, "category_id": number, "bbox": [x0, y0, x1 - x0, y1 - y0]}
        for number, (x0, y0, x1, y1) in zip((3, 17), BOXES, strict=True)
    ]
    names = {0: "parts", 3: NAMES[0], 17: NAMES[1]}
    labels = {
        "images": [{"id": 4, "file_name": name, "width": 100, "height": 50}],
        "annotations": [rows[0], rows[1] | changes],
        "categories": [{"id": number, "name": name} for number, name in names.items()],
    }
    return json.dumps(labels, ensure_ascii=False, indent=1)


def written(root, files, encoding="utf-8", newline="\n"):
    """`files` maps a name to its text, or to None for a photo of 100x50."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (100, 50)).save(root / name)
        else:
            (root / name).write_text(text, encoding, newline=newline)
    return root


PART = "<part><name>head</name><bndbox><xmin>1</xmin></bndbox></part>"
EXPORTS = {
    "labelImg": {"a.JPG": None, "a.xml": xml(size=(0, 0), extra=PART), "classes.txt": "dog"},
    "labelImg YOLO": {"a.png": None, "a.txt": ROWS, "classes.txt": "écrou\nno\n\n"},
    "macOS": {
        unicodedata.normalize("NFD", "é.jpg"): None,
        "é.XML": xml(names=[unicodedata.normalize("NFD", name) for name in NAMES]),
        ".DS_Store": "x",
        "__MACOSX/._é.xml": "x",
    },
    "past the edge": {"a.jpg": None, "a.xml": xml([BOXES[0], [50.0, 20, 103.5, 52]])},
    "CVAT VOC": {
        "JPEGImages/a.png": None,
        "SegmentationClass/a.png": None,
        "Annotations/a.xml": xml(),
        "ImageSets/Main/default.txt": "a\n",
    },
    "CVAT YOLO": {
        "obj_train_data/a.jpg": None,
        "obj_train_data/a.txt": ROWS,
        "obj.names": "écrou\nno",
        "train.txt": "data/obj_train_data/a.jpg",
    },
    "CVAT COCO": {"images/default/a.jpg": None, "annotations/instances_default.json": coco()},
    "Label Studio YOLO": {
        "images/a.jpg": None,
        "labels/a.txt": ROWS,
        "classes.txt": "écrou\nno",
        "notes.json": "{}",
    },
    "Label Studio COCO": {"images/a.jpg": None, "result.json": coco("\\data\\upload\\1\\a.jpg")},
    "Roboflow COCO": {"train/a.jpg": None, "train/_annotations.coco.json": coco()},
    "Roboflow polygons": {
        "train/images/a.rf.1.jpg": None,
        "train/labels/a.rf.1.txt": "0 .1 .1 .3 .5 .2 .9\n1 .5 .4 1 .4 1 1 .5 1",
        "data.yaml": "train: ../train/images\nval: ../valid/images\nnames:\n  1: no\n  0: écrou",
        "README.roboflow.txt": "100 images",
    },
    "converted": {"a.jpg": None, "a.xml": xml(), "a.txt": ROWS, "d.yml": YAML, "c.json": coco()},
}


@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
@pytest.mark.parametrize("export", EXPORTS)
def test_every_tools_export_gives_the_same_boxes(tmp_path, export, saved):
    labels = read_labels(written(tmp_path / "test", EXPORTS[export], *saved))
    (photo,) = labels["train"]
    assert photo.names == NAMES
    assert not labels.notes
    np.testing.assert_allclose(photo.boxes, BOXES, atol=1e-6)


def test_namesakes_in_subfolders_get_their_own_labels(tmp_path):
    files = {}
    for folder in ["", "x/", "y/", "x/y/", "y/x/"]:
        files |= {
            f"images/{folder}1.jpg": None,
            f"annotations/{folder}1.xml": xml(names=[folder + "n"]),
        }
    for photo in read_labels(written(tmp_path, files))["train"]:
        assert photo.path == tmp_path / "images" / photo.names[0][:-1] / "1.jpg"


@pytest.mark.parametrize(
    ("folders", "more", "held"),
    [
        (("train", "valid"), {}, "val"),
        (("train", "Test"), {}, "test"),
        (("one", "two"), {"d.yaml": YAML + "train: /home/me/set/one\nval: [set/two]"}, "val"),
        (("x", "x"), {"train.txt": "data/x/a.jpg", "valid.txt": "data/x/b.jpg"}, "val"),
        (("x", "x"), {"d.yaml": YAML + "train: x\nval: x"}, "train"),
    ],
)
def test_splits_come_from_folders_yaml_and_lists(tmp_path, folders, more, held):
    files = {"d.yaml": YAML} | more
    for folder, stem in zip(folders, "ab", strict=True):
        files |= {f"{folder}/{stem}.jpg": None, f"{folder}/{stem}.txt": ROWS}
    labels = read_labels(written(tmp_path, files))
    found = {photo.path.stem: split for split in labels.readers for photo in labels[split]}
    assert found == {"a": "train", "b": held}


@pytest.mark.parametrize(("names", "count"), [({"d.yaml": YAML}, 3), ({"x.names": "a\nb"}, 2)])
def test_a_photo_with_no_label_is_empty_only_by_data_yamls_convention(tmp_path, names, count):
    files = {"a.jpg": None, "a.txt": ROWS, "b.jpg": None, "b.txt": "", "c.jpg": None}
    labels = read_labels(written(tmp_path, files | names))
    assert [len(photo.boxes) for photo in labels["train"]] == [2, 0, 0][:count]
    assert "c.jpg" in labels.notes[0]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_on_the_stored_pixels_are_turned_with_the_photo(tmp_path, orientation, suffix):
    image, exif = Image.new("L", (100, 50)), Image.Exif()
    image.paste(255, BOXES[0])
    exif[0x0112] = orientation
    image.convert("RGB").save(path := tmp_path / f"a.{suffix}", exif=exif)
    (photo,) = read_labels(written(tmp_path, {"a.xml": xml(BOXES[:1])}))["train"]
    assert tuple(photo.boxes[0]) == ImageOps.exif_transpose(Image.open(path)).getbbox()


def test_every_fault_is_listed_at_once_by_file_and_line(tmp_path):
    faults = {
        "a.xml": (xml()[:90], "line 3"),
        "b.xml": (xml([[40, 5, 30, 45]]), "line 4: the box 40, 5, 30, 45 is inverted"),
        "c.xml": (xml().replace(">30<", ">30,5<"), "line 4: .* are not 4 numbers"),
        "d.xml": ('<!DOCTYPE a [<!ENTITY e "x">]>' + xml(), "line 1: XML entities"),
        "e.xml": (xml(size=(200, 100)), "line 3: .* 200x100, but .* 100x50"),
        "f.xml": (xml(names=["No"]), "line 4: the class 'No' differs only in case from 'no'"),
        "g.xml": (xml([[90, 5, 300, 45]]), "line 4: .* mostly outside"),
        "h.txt": (ROWS + "\n7 .5 .5 .1 .1", r"line 4: class 7, but .* 2 classes \(0 to 1\)"),
        "i.txt": ("0 20 25 20 40", "line 1: 40 is no share"),
        "j.txt": ("0 .5 .5 .1 .1 .9", "line 1: 5 numbers"),
        "k.json": (coco("k.jpg", category_id=5), r"annotations\[1\]: no named category"),
        "l.json": (coco("gone.jpg"), r"images\[0\]: found no photo called 'gone'"),
    }
    files = {name: text for name, (text, _) in faults.items()} | {"d.yaml": YAML}
    files |= {"gone2.txt": ROWS, "m.xml": xml(), "m.txt": ROWS[:17], "m.jpg": None}
    with pytest.raises(InputError) as caught:
        read_labels(written(tmp_path, files | {f"{name[0]}.jpg": None for name in faults}))
    for name, (_, cause) in faults.items():
        caught.match(f"/{name}.*{cause}")
    caught.match("gone2.txt: found no photo")
    caught.match("m.txt: .*m.xml.* with other objects")
    assert len(str(caught.value).splitlines()) == len(faults) + 2


def test_a_devkit_is_read_by_its_lists(shapes, tmp_path):
    year = shutil.copytree(shapes / "voc/VOC2007", tmp_path / "VOC2007")
    text = xml(BOXES[:1], size=(96, 80), extra="<difficult>1</difficult>")
    written(year, {"Annotations/0.xml": text, "Annotations/1.xml": "<annotation/>"}, "utf-16")
    written(year, {"ImageSets/Main/train.txt": "0\n1\n\n"})
    first, empty = read_labels(tmp_path)["train"]
    assert (first.difficult.tolist(), empty.boxes.shape) == ([True], (0, 4))
    assert len(read_labels(tmp_path)["val"]) == 8


def test_missing_data_says_where_to_get_it_and_how_to_lay_it_out(tmp_path):
    with pytest.raises(InputError, match=r"(?s)JPEGImages.*host\.robots"):
        read_labels(tmp_path / "voc")
