"""`params`: the independent networks of the pipeline, and where they are loaded from."""

import dataclasses
import os
from pathlib import Path
from typing import Any, get_args

import jax

from cpnet_jax.predict import ShadowConfig
from extract.accurate import AnyEvidenceConfig
from glance_jax.detect import DetectorConfig
from vision_jax import weights
from vision_jax.dinov2 import load as load_dinov2
from vision_jax.errors import InputError
from vision_jax.network import Network, is_head

CONFIGS: dict[str, type] = {
    config.kind: config
    for part in (DetectorConfig, AnyEvidenceConfig, ShadowConfig)
    for config in get_args(part)
}
SHIPPED = Path(__file__).with_name("weights")
TIERS = {
    "fast": ("glance_fast", "extract_fast", "cpnet_fast"),
    "accurate": ("glance_accurate", "extract_accurate", "cpnet_accurate"),
}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Params:
    """A pytree of numeric arrays. Class names, sizes and thresholds are in each part's `config`."""

    glance: Network[DetectorConfig]
    evidence: Network[AnyEvidenceConfig]
    shadow: Network[ShadowConfig]


def load_params(
    *sources: str | os.PathLike[str], dinov2: str | os.PathLike[str] | None = None
) -> Params:
    """Loads weights onto the default device.

    Args:
        *sources: Any mix of "fast", "accurate", run folders and exported files. Later parts
            replace earlier ones, and "fast" fills the rest.
        dinov2: A folder with the `model.safetensors` of facebook/dinov2-small, for the accurate
            parts. By default it is the one that SHADOWPICK_DINOV2 names, or else the hub's.
    """
    parts = jax.device_put(load_parts("fast", *sources))
    if heads := [name for name, network in parts.items() if is_head(network.config)]:
        trunk = load_dinov2(dinov2)
        parts |= {name: dataclasses.replace(parts[name], trunk=trunk) for name in heads}
    return Params(**parts)


def load_parts(*sources: str | os.PathLike[str]) -> dict[str, Network[Any]]:
    """Only the parts that the sources hold, by name."""
    return {part: weights.load(path, CONFIGS) for part, path in weight_files(*sources).items()}


def weight_files(*sources: str | os.PathLike[str]) -> dict[str, Path]:
    """The file or run that each part comes from."""
    paths = [path for source in sources for path in _paths(source)]
    return {weights.part_of(path): path for path in paths}


def _paths(source: str | os.PathLike[str]) -> list[Path]:
    if isinstance(source, str) and source in TIERS:
        return [SHIPPED / f"{name}.safetensors" for name in TIERS[source]]
    if not (path := Path(source).expanduser()).exists():
        raise InputError(f"{source}: no such run or weight file, nor one of: {', '.join(TIERS)}.")
    return [path]
