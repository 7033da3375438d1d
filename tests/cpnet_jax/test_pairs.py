import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cpnet_jax.pairs import read_pairs
from vision_jax.errors import InputError


def write(root, *names, size=(6, 4)):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", size, 255).save(root / name)


def stems(source, split):
    return [pair.path.stem for pair in read_pairs(source, split)]


@pytest.mark.parametrize(
    "folders",
    [
        "SBU-shadow/SBUTrain4KRecoveredSmall/ShadowImages SBU-shadow/SBUTrain4KRecoveredSmall/"
        "ShadowMasks SBU-shadow/SBU-Test/ShadowImages SBU-shadow/SBU-Test/ShadowMasks",
        "ISTD_Dataset/train/train_A ISTD_Dataset/train/train_B ISTD_Dataset/test/test_A "
        "ISTD_Dataset/test/test_B ISTD_Dataset/test/test_C",
        "train_A train_B test_A test_B train_C",
        "images/train masks/train images/val masks/val",
        "train/img train/gt valid/img valid/gt",
    ],
)
def test_each_layout_keeps_its_test_photos_from_training(tmp_path, folders):
    files = ["a.jpg", "a.png", "b.jpg", "b.png", "b.png"]
    write(tmp_path, *map("{}/{}".format, folders.split(), files))
    assert (stems(tmp_path, "train"), stems(tmp_path, "test")) == (["a"], ["b"])


def test_ucf_has_no_split_and_is_read_whole(tmp_path):
    write(tmp_path, "UCF/InputImages/-a $.1.JPG", "UCF/GroundTruth/-a $.1.png")
    for stray in ("Thumbs.db", "._b.jpg"):
        (tmp_path / "UCF/InputImages" / stray).write_text("not a photo")
    assert stems(tmp_path, "test") == stems(tmp_path, "train") == ["-a $.1"]


def test_any_two_folders_can_be_named(tmp_path):
    write(tmp_path, "x/frames/a.jpg", "y/drawn/a_mask.png")
    assert stems(Path(f"{tmp_path}/x/frames{os.pathsep}{tmp_path}/y/drawn"), "test") == ["a"]


def test_of_two_folders_that_could_be_the_photos_neither_is_guessed(tmp_path):
    write(tmp_path, "shadow_images/a.jpg", "shadow_free_images/a.jpg", "shadow_masks/a.png")
    with pytest.raises(InputError, match="PHOTOS:MASKS"):
        read_pairs(tmp_path, "train")


def test_a_test_folder_is_not_trained_on(tmp_path):
    write(tmp_path, "SBU-Test/ShadowImages/a.jpg", "SBU-Test/ShadowMasks/a.png")
    assert stems(tmp_path / "SBU-Test", "test") == ["a"]
    with pytest.raises(InputError, match="only test photos"):
        read_pairs(tmp_path / "SBU-Test", "train")


def test_every_fault_is_reported_by_name_at_once(tmp_path):
    write(tmp_path, *(f"images/{stem}.jpg" for stem in ("alone", "cut", "fine", "twice", "wide")))
    write(tmp_path, "masks/cut.png", "masks/fine.png", "masks/twice.png", "masks/twice.jpg")
    write(tmp_path, "masks/wide.png", size=(7, 4))
    (tmp_path / "masks/cut.png").write_bytes((tmp_path / "masks/cut.png").read_bytes()[:45])
    with pytest.raises(InputError) as caught:
        read_pairs(tmp_path, "train")
    causes = ["alone.jpg has no mask", "cut.png: cannot", "twice.jpg has more", "wide.png is 7x4"]
    for cause, line in zip(causes, str(caught.value).splitlines(), strict=True):
        assert cause in line


@pytest.mark.parametrize("mask_is_upright", [True, False])
def test_a_mask_follows_its_photos_exif_rotation(tmp_path, mask_is_upright):
    upright = np.random.default_rng(0).integers(2, size=(6, 4), dtype=np.uint8) * np.uint8(255)
    stored, exif = np.rot90(upright), Image.Exif()
    exif[274] = 6
    write(tmp_path, "images/a.png", "masks/a.png")
    Image.fromarray(stored).save(tmp_path / "images/a.png", exif=exif)
    Image.fromarray(upright if mask_is_upright else stored).save(tmp_path / "masks/a.png")
    photo, mask = read_pairs(tmp_path, "train")[0].load()
    np.testing.assert_array_equal([photo[..., 0], 255 * mask], [upright, upright])
