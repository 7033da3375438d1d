"""Writing a file without risk to the one that it replaces."""

import os
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """Replaces any old file only once the new one is whole."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
