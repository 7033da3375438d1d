"""Writing a file without risk to the one that it replaces."""

from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """Replaces any old file only once the new one is whole."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
