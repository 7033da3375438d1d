import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def launch():
    """Runs a command in a folder, checks its exit status, and returns all that it printed."""

    def run(folder, command, *args, status=0):
        words = [sys.executable, "-m", f"launch.{command}", *map(str, args)]
        result = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result.stdout + result.stderr

    return run
