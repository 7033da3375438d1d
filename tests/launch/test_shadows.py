import json
import re

import numpy as np
import pytest
from PIL import Image

import extract
from cpnet_jax import demo
from cpnet_jax.pairs import read_pairs
from launch import outputs, predict
from launch.evaluate import evaluate_predictions


@pytest.fixture(scope="module")
def trained(launch, tmp_path_factory):
    """A folder in which the demo has been trained."""
    folder = tmp_path_factory.mktemp("demo")
    assert "saved, BER" in launch(folder, "train", "--config=cpnet_demo")
    return folder


def write_masks(folder, masks):
    folder.mkdir(parents=True)
    for number, mask in enumerate(masks):
        Image.fromarray(mask * np.uint8(255)).save(folder / f"{number:03}.png")


def scored(root, truths, found, **options):
    for name, masks in (("set/images", truths), ("set/masks", truths), ("found", found)):
        write_masks(root / name, masks)
    (table,) = evaluate_predictions(str(root / "found"), [root / "set"], out=root, **options)
    return table, json.loads(next(root.glob("*.json")).read_text())


def test_the_demo_learns_and_a_bare_evaluate_scores_it(launch, trained):
    assert float(re.search(r"or, pooled +(\S+)", launch(trained, "evaluate"))[1]) < 30
    (result,) = (trained / "runs/cpnet_demo/evaluation").glob("*.json")
    assert "[48]" in json.loads(result.read_text())["protocol"]["prediction"]
    assert Image.open(result.with_suffix(".worst.png")).height > 8 * 256


def test_a_run_finds_shadows_at_the_photos_size_and_draws_them(trained):
    params = extract.load_params(trained / "runs/cpnet_demo")
    photo = np.full((90, 130, 3), 210, np.uint8)
    photo[30:60, 40:90] = (70, 75, 90)
    shadows = extract.detect_shadows(params, photo)
    assert shadows.probability.shape == (90, 130)
    np.testing.assert_array_equal(shadows.mask, shadows.probability > 0.5)
    assert shadows.mask[35:55, 45:85].mean() > 0.5 > shadows.mask[:20].mean()
    assert (extract.draw(photo, shadows) != photo).any(-1)[shadows.mask].all()
    assert extract.detect_shadows(params, photo[:1, :1]).mask.shape == (1, 1)


def test_predict_writes_a_folder_that_training_reads(launch, trained, tmp_path):
    for name, one in zip(("a.png", "a.jpg", "b.png"), demo.composites("test"), strict=False):
        Image.fromarray(one.load()[0]).save(tmp_path / name)
    run = trained / "runs/cpnet_demo"
    assert "b.png: shadow on" in launch(tmp_path, "predict", ".", "--shadows", f"--params={run}")

    pairs = read_pairs(tmp_path / "out", "train")
    assert [pair.mask_path.name for pair in pairs] == ["a.jpg.png", "a.png.png", "b.png"]
    photo, mask = pairs[2].load()
    np.testing.assert_array_equal(
        mask, extract.detect_shadows(extract.load_params(run), photo).mask
    )
    assert len(predict.plan([tmp_path])[0]) == 3


def test_predict_does_not_overwrite_true_masks(tmp_path):
    (tmp_path / "ShadowMasks").mkdir()
    with pytest.raises(extract.InputError, match="another --out"):
        outputs.claim_labels(tmp_path, [outputs.MASKS], ["run"])


def test_another_methods_masks_are_pooled_at_each_true_masks_size(tmp_path):
    truths = [np.array([[1, 0]], bool), np.array([[1, 1, 1, 1, 0, 0, 0, 0]], bool)]
    table, record = scored(tmp_path, truths, [np.zeros((1, 2), bool), np.array([[1, 0]], bool)])
    assert record["results"]["predictions"] == {
        "pooled": {"ber": 10, "shadow": 20, "non_shadow": 0},
        "per_image_mean": {"ber": 25, "shadow": 50, "non_shadow": 0},
    }
    assert record["images"][1]["predictions"] == {"TP": 4, "FN": 0, "FP": 0, "TN": 4}
    assert re.search(r"pooled +10.00 +20.00 +0.00", table)


def test_a_set_with_no_shadow_gets_a_stated_result(tmp_path):
    table, record = scored(tmp_path, [np.zeros((1, 4), bool)], [np.array([[1, 0, 0, 0]], bool)])
    assert record["results"]["predictions"]["pooled"] == {
        "ber": 25,
        "shadow": None,
        "non_shadow": 25,
    }
    assert "no shadow pixel" in table


def test_the_ucf_protocol_averages_five_subsets_beside_all_photos(tmp_path):
    missed = np.arange(130) < 13
    found = [np.array([[not miss, False]]) for miss in missed]
    _, record = scored(tmp_path, [np.array([[True, False]])] * 130, found, protocol="ucf")
    draws = [np.random.RandomState(seed).permutation(130)[:120] for seed in range(5)]
    results = record["results"]["predictions"]
    assert results["pooled"]["ber"] == pytest.approx(5)
    assert results["ucf_subsets"]["ber"] == pytest.approx(50 * missed[draws].mean())


def test_a_missing_prediction_is_reported_by_name(tmp_path):
    with pytest.raises(extract.InputError, match=r"001\.png has no mask in .*found"):
        scored(tmp_path, [np.ones((2, 2), bool)] * 2, [np.ones((2, 2), bool)])
