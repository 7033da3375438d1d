import os
import resource
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from vision_jax.errors import InputError

SCRIPT = str(Path(__file__).with_name("toy_run.py"))
fit = runpy.run_path(SCRIPT)["fit"]
SETTINGS = ["steps=24", "checkpoint_every=4"]


def start(workdir, settings=SETTINGS, **variables):
    words = [sys.executable, SCRIPT, workdir, *settings]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(words, env=os.environ | variables, **pipes)


def until_saved(process):
    assert any("saved" in line for line in iter(process.stdout.readline, ""))


def outcome(workdir):
    """The best weights, and the checksum of the whole last state."""
    metadata = (workdir / "checkpoints/24/_CHECKPOINT_METADATA").read_text()
    return load_file(workdir / "weights.safetensors"), metadata.split("sha256")[1][:70]


def losses(workdir):
    return [one.value for one in EventAccumulator(str(workdir)).Reload().Scalars("loss/total")]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    fit(workdir := tmp_path_factory.mktemp("whole"), SETTINGS)
    return workdir


def test_a_run_killed_even_while_saving_ends_with_the_same_state(whole, tmp_path):
    with start(tmp_path) as process:
        until_saved(process)
        with pytest.raises(InputError, match="Another process"):
            fit(tmp_path, SETTINGS)
        while not list(tmp_path.glob("checkpoints/*tmp*")) and process.poll() is None:
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    fit(tmp_path, SETTINGS)
    np.testing.assert_equal(outcome(tmp_path), outcome(whole))


def test_sigterm_saves_between_checkpoints_and_changes_nothing(whole, tmp_path, capsys):
    with start(tmp_path) as process:
        until_saved(process)
        process.terminate()
        last = process.communicate()[0].split() or ["step", "4"]
    assert process.returncode == -signal.SIGTERM
    fit(tmp_path, SETTINGS)
    assert f"resuming from step {last[1]}\n" in capsys.readouterr().out
    np.testing.assert_equal(outcome(tmp_path), outcome(whole))


@pytest.mark.parametrize("damage", ["emptied", "flipped"])
def test_a_damaged_newest_checkpoint_costs_no_earlier_one(whole, tmp_path, capsys, damage):
    run = shutil.copytree(whole, tmp_path / "run")
    for file in filter(Path.is_file, (run / "checkpoints/24").rglob("*")):
        if damage == "emptied":
            file.write_bytes(b"")
        elif file.parent.name == "d":
            file.write_bytes(file.read_bytes()[:-40] + bytes(40))
    fit(run, SETTINGS)
    assert "resuming from step 20" in capsys.readouterr().out
    np.testing.assert_equal(outcome(run), outcome(whole))


def test_a_full_disk_is_reported_and_costs_no_checkpoint(whole, tmp_path):
    run, limits = (
        shutil.copytree(whole, tmp_path / "run"),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    with start(run, ["steps=28", "checkpoint_every=4", "log_every=4"]) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2500, limits[1]))
        errors = process.communicate(timeout=120)[1]
    assert "The last good checkpoint is step 24" in errors
    np.testing.assert_equal(outcome(run)[1], outcome(whole)[1])


def test_fewer_steps_than_were_done_are_refused(whole):
    with pytest.raises(InputError, match="at step 24 already"):
        fit(whole, ["steps=10"])


def test_eight_devices_give_one_devices_loss_and_a_run_that_one_resumes(whole, tmp_path):
    with start(tmp_path, JAX_NUM_CPU_DEVICES="8") as process:  # The batch of 12 does not divide.
        assert "8 devices" in process.communicate(timeout=120)[1]
    np.testing.assert_allclose(losses(tmp_path), losses(whole), atol=1e-5)
    assert jax.device_count() == 1
    fit(tmp_path, ["steps=25"])
    assert (tmp_path / "checkpoints/25").is_dir()


def test_two_hosts_give_one_devices_loss_and_statistics(whole, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        shared = {"TOY_PORT": str(server.getsockname()[1]), "JAX_NUM_CPU_DEVICES": "2"}
    hosts = [start(tmp_path, TOY_PROCESS=number, **shared) for number in "01"]
    try:
        for host in hosts:
            assert "4 devices" in host.communicate(timeout=120)[1]
    finally:
        for host in hosts:
            host.kill()
    np.testing.assert_allclose(losses(tmp_path), losses(whole), atol=1e-5)
    for name, leaf in outcome(whole)[0].items():
        np.testing.assert_allclose(outcome(tmp_path)[0][name], leaf, atol=1e-4)


def test_bfloat16_gives_nearly_the_same_loss(whole, tmp_path):
    fit(tmp_path, ["steps=1", "dtype=bfloat16"])
    assert 0 < abs(losses(tmp_path)[0] / losses(whole)[0] - 1) < 0.02
