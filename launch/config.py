"""What a run is told: the presets, and `--config.FIELD=VALUE` changes to them."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from extract.evidence import EvidenceConfig
from glance_jax.model import GlanceConfig
from vision_jax.errors import InputError, unknown


@dataclass(frozen=True)
class Config:
    """One training run.

    Attributes:
        model: The network, whose type selects the task.
        data: The folders to train on.
        steps: Optimiser steps in all.
        batch_size: Examples in a step.
        learning_rate: AdamW's peak, reached after 4% of the steps and followed by a cosine.
        trunk_rate: The pretrained trunk's learning rate, as a share of that.
        weight_decay: AdamW's, on kernels only.
        average_over: The kept weights are a moving average over about this many steps.
        validation_share: The share of the training photos held out to choose weights.
        checkpoint_every: Steps between checkpoints. Each one is validated.
        log_every: Steps between TensorBoard points.
        seed: For the initial weights, the order of the data and its augmentation.
    """

    model: GlanceConfig | EvidenceConfig
    data: tuple[str, ...]
    steps: int
    batch_size: int = 16
    learning_rate: float = 1.5e-3
    trunk_rate: float = 0.16
    weight_decay: float = 0.05
    average_over: int = 400
    validation_share: float = 0.04
    checkpoint_every: int = 500
    log_every: int = 25
    seed: int = 0

    def __post_init__(self) -> None:
        positive = "steps batch_size learning_rate average_over checkpoint_every log_every"
        for name in positive.split():
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be positive, not {getattr(self, name)}.")
        for name in ("trunk_rate", "weight_decay", "validation_share", "seed"):
            if not getattr(self, name) >= 0:
                raise InputError(f"{name} must be zero or more, not {getattr(self, name)}.")
        if self.validation_share > 0.5:
            raise InputError(f"validation_share must be at most 0.5, not {self.validation_share}.")


PRESETS = {
    "glance_fast": Config(GlanceConfig(), ("data/voc",), steps=9000, batch_size=12),
    "extract_fast": Config(
        EvidenceConfig(),
        ("data/coco", "data/voc_masks"),
        steps=8000,
        learning_rate=2e-3,
        trunk_rate=0.2,
        validation_share=0.06,
        checkpoint_every=1000,
    ),
}


def preset(name: str, overrides: Iterable[str] = ()) -> Config:
    """A preset, with changes such as "steps=100" or "model.size=256"."""
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    config = PRESETS[name]
    for override in overrides:
        field, _, text = override.partition("=")
        known = flatten(dataclasses.asdict(config))
        if field not in known:
            raise unknown("config field", field, known)
        config = _replace(config, field, _parse(field, text, type(known[field])))
    return config


def flatten(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A config's fields under their dotted names."""
    model = {f"model.{name}": value for name, value in fields["model"].items()}
    return {name: value for name, value in fields.items() if name != "model"} | model


def _parse(field: str, text: str, kind: type) -> Any:
    try:
        return tuple(filter(None, map(str.strip, text.split(",")))) if kind is tuple else kind(text)
    except ValueError:
        raise InputError(f"--config.{field} takes one {kind.__name__}, not {text!r}.") from None


def _replace(config: Any, field: str, value: Any) -> Any:
    name, _, inner = field.partition(".")
    value = _replace(getattr(config, name), inner, value) if inner else value
    return dataclasses.replace(config, **{name: value})
