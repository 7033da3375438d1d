"""Each released format has a tiny run in stored/, which every later release must open.

They were made from the repository's root, and then lost their TensorBoard events, by:
python -m launch.train --config=cpnet_demo --workdir=tests/launch/stored/format-N --config.steps=2
    --config.model.width=1 --config.model.blocks=2
Never make one again. Add another.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import extract
from launch.config import preset
from launch.train import train_and_evaluate
from vision_jax import weights

STORED = Path(__file__).with_name("stored")
PHOTO = np.arange(48 * 48 * 3).reshape(48, 48, 3) % 251
SETTINGS = ["model.width=1", "model.blocks=2"]


@pytest.mark.parametrize("version", range(1, weights.FORMAT_VERSION + 1))
def test_a_stored_run_predicts_as_it_did_and_resumes(version, tmp_path, capsys):
    run = shutil.copytree(STORED / f"format-{version}", tmp_path / "run")
    assert json.loads((run / "config.json").read_text())["format_version"] == version
    probability = extract.detect_shadows(extract.load_params(run), PHOTO).probability
    np.testing.assert_allclose(probability[5], np.loadtxt(run / "row-5.txt"), atol=1e-4)
    train_and_evaluate(preset("cpnet_demo", [*SETTINGS, "steps=3"]), run)
    assert "resuming from step 2\nstep 3 saved" in capsys.readouterr().out
