"""The manual's examples and the notebook, run as a reader would run them."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from PIL import Image

import extract
from launch import export
from launch.evaluate import evaluate

DOCS = Path(__file__).parents[1] / "docs"


def examples(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """The folder that it ran in, and its outputs."""
    folder, cells = tmp_path_factory.mktemp("colab"), nbformat.read(DOCS / "colab.ipynb", 4)
    NotebookClient(cells, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return folder, [output for cell in cells.cells for output in cell.get("outputs", [])]


def test_the_notebook_shows_pictures_and_fine_tunes(notebook):
    folder, outputs = notebook
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 4
    text = "".join(output.get("text", "") for output in outputs)
    assert re.search(r"label +score +x0.*\ncat +0\.\d\d", text)
    assert float(re.search(r"\nmAP +(\S+)", text)[1]) > 90
    assert Image.open(folder / "runs/parts/evaluation/final.predictions.jpg").width > 1000


def test_an_exported_file_is_not_scored_on_photos_that_it_was_trained_on(notebook, tmp_path):
    folder, file = notebook[0], str(tmp_path / "parts.safetensors")
    export.main([str(folder / "runs/parts"), file])
    (table,) = evaluate([file], [folder / "parts/train"], out=tmp_path)
    assert "AP on the 3 photos" in table
    assert "Left out 21 photos" in table
    (table,) = evaluate([file], [folder / "parts/train"], out=tmp_path, keep_trained=True)
    assert "AP on the 24 photos" in table


def test_the_walk_through_ends_in_supervisions_detections(notebook, monkeypatch):
    monkeypatch.chdir(notebook[0])
    frame = np.asarray(Image.open("parts/test/29.jpg"))
    names = {"frame": frame, "depth": np.full(frame.shape[:2], 500, np.uint16)}
    exec("\n".join(examples("own-objects.md")), names)
    assert len(names["detections"]) == len(names["targets"]) >= 3
    np.testing.assert_array_equal(names["detections"].area, names["targets"].masks.sum((1, 2)))
    assert isinstance(names["grasp"], extract.Grasp)
    assert names["grasp"].position[2] == pytest.approx(0.5)


def test_the_research_examples_run(shapes, tmp_path):
    (tmp_path / "data").symlink_to(shapes)
    code = "\n".join(examples("research.md"))
    assert code.count("assert") == 4
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
