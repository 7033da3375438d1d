import shutil

import numpy as np
import pytest

from glance_jax.examples import training_canvas
from glance_jax.labels import read_voc
from glance_jax.model import GlanceConfig
from vision_jax.errors import InputError

BOX = "<bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"
XML = f"""<annotation>
<object><part><name>head</name>{BOX.replace("30", "9")}</part>
<name> écrou </name><difficult>1</difficult>{BOX}</object>
</annotation>"""


@pytest.fixture
def year(shapes, tmp_path):
    return shutil.copytree(shapes / "voc/VOC2007", tmp_path / "VOC2007")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_boxes_count_from_zero_and_parts_are_not_objects(year, encoding):
    (year / "Annotations/0.xml").write_text(XML, encoding, newline="\r\n")
    (year / "Annotations/1.xml").write_text("<annotation/>")
    (year / "ImageSets/Main/train.txt").write_text("0\n1\n\n", "utf-8-sig", newline="\r\n")
    first, empty = read_voc(year.parent, "train")
    assert (first.names, first.difficult.tolist()) == (("écrou",), [True])
    assert first.boxes.tolist() == [[0, 1.5, 30, 40]]
    assert empty.boxes.shape == (0, 4)


def test_every_bad_label_is_listed_with_its_cause(year):
    (year / "Annotations/0.xml").write_text(XML[:60])
    (year / "Annotations/1.xml").write_text(XML.replace("30", "0"))
    (year / "Annotations/2.xml").write_text(XML.replace("2.5", "2,5"))
    (year / "Annotations/3.xml").write_text('<!DOCTYPE a [<!ENTITY e "x">]>' + XML)
    (year / "JPEGImages/4.jpg").unlink()
    with pytest.raises(InputError) as caught:
        read_voc(year, "train")
    causes = ["line 2", "inverted", "not four numbers", "EntitiesForbidden", "no such file"]
    for number, (line, cause) in enumerate(
        zip(str(caught.value).splitlines(), causes, strict=True)
    ):
        assert f"/{number}." in line
        assert cause in line


def test_missing_data_says_where_to_get_it_and_how_to_lay_it_out(tmp_path):
    with pytest.raises(InputError, match=r"(?s)host\.robots.*JPEGImages"):
        read_voc(tmp_path / "voc", "train")


@pytest.mark.parametrize("seed", range(12))
def test_augmented_boxes_still_hold_their_objects(shapes, seed):
    config = GlanceConfig(("disc", "square"), size=128)
    example = training_canvas(
        read_voc(shapes / "voc", "train"), config, seed, np.random.default_rng(seed)
    )
    real = example["classes"] >= 0
    assert real.any()
    for (x0, y0, x1, y1), label in zip(
        example["boxes"][real], example["classes"][real], strict=True
    ):
        red, green, _ = example["image"][int(y0 + y1) // 2, int(x0 + x1) // 2].astype(int)
        assert (green - red if label else red - green) > 30
