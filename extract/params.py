"""`params`: the independent networks of the pipeline, and where they are loaded from."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import jax

from cpnet_jax.model import CPNetConfig
from extract.evidence import EvidenceConfig
from glance_jax.detect import DetectorConfig
from glance_jax.model import GlanceConfig
from glance_jax.paper import PaperGlanceConfig
from vision_jax import weights
from vision_jax.errors import InputError
from vision_jax.weights import Network

CONFIGS: dict[str, type] = {
    config.kind: config for config in (GlanceConfig, PaperGlanceConfig, EvidenceConfig, CPNetConfig)
}
SHIPPED = Path(__file__).with_name("weights")
TIERS = {"fast": ("glance_fast", "extract_fast")}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Params:
    """A pytree of numeric arrays. Class names, sizes and thresholds are in each part's `config`."""

    glance: Network[DetectorConfig]
    evidence: Network[EvidenceConfig]
    shadow: Network[CPNetConfig] | None = None


def load_params(*sources: str | os.PathLike[str]) -> Params:
    """Loads weights onto the default device, without a network connection.

    Args:
        *sources: Any mix of "fast", run folders and exported files. Later parts replace earlier
            ones, and "fast" fills the rest.
    """
    return jax.device_put(Params(**load_parts("fast", *sources)))


def load_parts(*sources: str | os.PathLike[str]) -> dict[str, Network[Any]]:
    """Only the parts that the sources hold, by name."""
    networks = (weights.load(path, CONFIGS) for source in sources for path in _paths(source))
    return {network.config.part: network for network in networks}


def _paths(source: str | os.PathLike[str]) -> list[Path]:
    if isinstance(source, str) and source in TIERS:
        return [SHIPPED / f"{name}.safetensors" for name in TIERS[source]]
    if not (path := Path(source).expanduser()).exists():
        raise InputError(f"{source}: no such run or weight file, nor one of: {', '.join(TIERS)}.")
    return [path]
