import json
import re

import numpy as np
import pytest
from PIL import Image

import extract
from extract.metrics import mask_iou
from launch import outputs, predict
from launch.evaluate import evaluate


def test_predict_with_no_input_finds_the_cat(launch, tmp_path):
    assert re.search(r"cat 0\.\d\d", launch(tmp_path, "predict", "--explain", "--method=paper"))
    assert Image.open(tmp_path / "out/cat.explain-0.png").width > 7 * 256
    assert Image.open(tmp_path / "out/cat.overlay.jpg").size == (451, 300)


def test_one_bad_file_in_a_folder_is_reported_and_the_rest_are_done(launch, params, cat, tmp_path):
    (tmp_path / "photos/shelf").mkdir(parents=True)
    Image.fromarray(cat).save(tmp_path / "photos/shelf/chat é.png")
    Image.new("RGB", (64, 48)).save(tmp_path / "photos/shelf/chat é.jpg")
    (tmp_path / "photos/bad.jpg").write_text("not a photo")

    assert "bad.jpg: not an image" in launch(tmp_path, "predict", "photos", "--out=o", status=1)

    out = tmp_path / "o/shelf"
    assert json.loads((out / "chat é.jpg.json").read_text())["targets"] == []
    (target,) = json.loads((out / "chat é.png.json").read_text())["targets"]
    mask = np.asarray(Image.open(out / target["mask"])) == 255
    assert (target["label"], target["area"]) == ("cat", mask.sum())
    assert mask_iou(mask, extract.segment_target(params, cat).masks[0]) > 0.999


def test_a_rerun_leaves_no_stale_masks_and_reads_no_outputs(params, cat, tmp_path):
    Image.fromarray(cat).save(tmp_path / "a.png")
    three = extract.segment_target(params, cat, boxes=[[0, 0, 50, 50]] * 3)
    for targets in (three, three[0]):
        outputs.write_targets(cat, targets, "a.png", tmp_path / "a.png")
    assert [path.name for path in tmp_path.glob("*mask*")] == ["a.png.mask-0.png"]
    assert list(predict.plan([tmp_path])[0].values()) == [tmp_path / "a.png"]


def test_photos_of_one_name_in_two_folders_do_not_collide(tmp_path):
    names, _ = predict.plan([tmp_path / "a/x.jpg", tmp_path / "b/x.jpg"])
    assert [name.as_posix() for name in names] == ["a/x.jpg", "b/x.jpg"]


def test_an_evidence_network_is_trained_and_scored(launch, shapes, tmp_path):
    options = ["--config.steps=80", "--config.batch_size=8", "--config.model.size=64"]
    options.append("--config.model.frozen=4")  # It compiles in half of the time.
    launch(tmp_path, "train", "--config=extract_fast", f"--data={shapes / 'coco'}", *options)
    (table,) = evaluate([str(tmp_path / "runs/extract_fast")])
    assert "8 objects" in table
    assert float(re.search(r"learned +(\S+)", table)[1]) > 0.88


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train", "--config=extract_fast"], r"(?s)cocodataset\.org.*annotations\.json"),
        (["train", "--config=glance_fast", "--config.stepz=1"], "Unknown config field"),
        (["train", "--config=cpnet_sbu"], "(?s)stonybrook.*ShadowMasks"),
        (["train", "--config=glance_finetune"], "Pass --data=DIR"),
        (["evaluate"], "No run under runs/"),
        (["predict", "--target=unicorn"], "Unknown class"),
    ],
)
def test_a_command_that_cannot_start_says_why_and_writes_nothing(launch, tmp_path, words, cause):
    assert re.search(cause, launch(tmp_path, *words, status=1))
    assert not list(tmp_path.iterdir())
