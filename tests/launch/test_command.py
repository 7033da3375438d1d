import os
import subprocess
import sys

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
