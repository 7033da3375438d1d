import os
import subprocess
import sys

from launch.command import CACHE_BYTES

SCRIPT = """
import jax
from launch import command

def main(_):
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    print(jax.jit(lambda x: 6 * x)(7))

command.run(main)
"""


def run(cache_home):
    variables = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    variables["XDG_CACHE_HOME"] = str(cache_home)
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=variables, capture_output=True)
    assert (done.stdout, done.stderr) == (b"42\n", b"")


def test_a_command_keeps_compiled_code_and_gets_over_a_damaged_entry(tmp_path):
    run(tmp_path)
    (entry,) = tmp_path.glob("shadowpick/*-cache")
    entry.write_bytes(entry.read_bytes()[:100])
    run(tmp_path)


def test_a_cache_that_cannot_be_written_changes_nothing(tmp_path):
    (tmp_path / "file").touch()
    run(tmp_path / "file")


def test_the_oldest_entries_past_the_limit_go_and_new_ones_are_still_written(tmp_path):
    (folder := tmp_path / "shadowpick").mkdir()
    for age, name in enumerate(["new-cache", "old-cache", "notes.txt"]):
        (folder / name).touch()
        os.truncate(folder / name, int(0.6 * CACHE_BYTES))
        os.utime(folder / name, (1000 - age, 1000 - age))
    run(tmp_path)
    assert sorted(path.name[:3] for path in folder.iterdir()) == ["jit", "new", "not"]
