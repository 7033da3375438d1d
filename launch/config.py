"""What a run is told: the presets, and `--config.FIELD=VALUE` changes to them."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from cpnet_jax import demo
from cpnet_jax.accurate import AccurateShadowConfig
from cpnet_jax.fast import FastShadowConfig
from cpnet_jax.model import CPNetConfig
from cpnet_jax.predict import ShadowConfig
from extract.accurate import AccurateEvidenceConfig, AnyEvidenceConfig
from extract.evidence import EvidenceConfig
from glance_jax.accurate import AccurateGlanceConfig
from glance_jax.detect import DetectorConfig
from glance_jax.model import GlanceConfig
from glance_jax.paper import PaperGlanceConfig
from vision_jax.errors import InputError, unknown

DTYPES = ("auto", "float32", "bfloat16")
BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Config:
    """One training run.

    Attributes:
        model: The network, whose type selects the task.
        data: The folders to train on.
        steps: Optimiser steps in all. With `finetune`, zero sizes them to the data.
        start_from: "fast", "accurate", a run or a weight file whose weights training begins with.
        finetune: For a detector: validates on the data's own `val` split if it has one, keeps the
            last weights, and ends with a report.
        batch_size: Examples in a step, on all devices together.
        dtype: What convolutions compute in: float32, bfloat16, or "auto" for bfloat16 off a CPU.
        augment: Whether examples are augmented. Turn it off to fit a few photos.
        turn_share: For a detector: the share of examples that get one or more quarter turns.
        views: If not zero, each example is augmented in only so many ways, which then repeat.
        cache_gb: The most disk that DINOv2's features of repeating examples take, until the end.
        learning_rate: AdamW's peak, which is followed by a cosine.
        warmup: The share of the steps in which the rate rises to its peak.
        beta2: The decay of Adam's second moment.
        clip_norm: The highest norm of a gradient. Zero sets no limit.
        trunk_rate: The pretrained trunk's learning rate, as a share of that.
        weight_decay: AdamW's, on kernels only.
        average_over: The kept weights are a moving average over about this many steps.
        validation_share: The share of the training photos held out to choose weights.
        checkpoint_every: Steps between checkpoints. Each one is validated.
        log_every: Steps between TensorBoard points.
        seed: For the initial weights, the order of the data and its augmentation.
    """

    model: DetectorConfig | AnyEvidenceConfig | ShadowConfig
    data: tuple[str, ...]
    steps: int
    start_from: str = ""
    finetune: bool = False
    batch_size: int = 16
    dtype: str = "auto"
    augment: bool = True
    turn_share: float = 0.0
    views: int = 0
    cache_gb: float = 12.0
    learning_rate: float = 1.5e-3
    warmup: float = 0.04
    beta2: float = 0.99
    clip_norm: float = 10.0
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
            if not getattr(self, name) > 0 and not (name == "steps" and self.sizes_itself):
                raise InputError(f"{name} must be positive, not {getattr(self, name)}.")
        for name in ("views", "cache_gb", "clip_norm", "trunk_rate", "weight_decay", "seed"):
            if not getattr(self, name) >= 0:
                raise InputError(f"{name} must be zero or more, not {getattr(self, name)}.")
        for name, most in (
            ("validation_share", 0.5),
            ("warmup", 0.5),
            ("beta2", 0.9999),
            ("turn_share", 1),
        ):
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from 0 to {most}, not {getattr(self, name)}.")
        if self.dtype not in DTYPES:
            raise unknown("dtype", self.dtype, DTYPES)
        if self.finetune and self.model.part != "glance":
            raise InputError("finetune is for detectors alone.")

    @property
    def sizes_itself(self) -> bool:
        """Whether `steps` is left for the data to decide."""
        return self.finetune and self.steps == 0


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
    "cpnet_fast": Config(
        FastShadowConfig(),
        ("data/sbu", "data/uiuc", "data/uiuc_pairs", "data/voc_shadows"),
        steps=3000,
        batch_size=12,
        learning_rate=2e-3,
        trunk_rate=0.25,
        validation_share=0.1,
    ),
    "glance_accurate": Config(
        AccurateGlanceConfig(votes=True),
        ("data/voc",),
        steps=5400,
        batch_size=8,
        augment=False,
        learning_rate=2e-3,
        weight_decay=0.1,
        average_over=300,
        validation_share=0.03,
        checkpoint_every=1800,
    ),
    "extract_accurate": Config(
        AccurateEvidenceConfig(),
        ("data/coco", "data/voc_masks"),
        steps=2000,
        batch_size=8,
        views=1,
        learning_rate=3e-3,
        weight_decay=0.1,
        average_over=200,
        checkpoint_every=1000,
    ),
    "cpnet_accurate": Config(
        AccurateShadowConfig(),
        ("data/sbu", "data/uiuc", "data/uiuc_pairs"),
        steps=600,
        batch_size=8,
        views=8,
        learning_rate=2e-3,
        weight_decay=0.2,
        average_over=100,
        validation_share=0.1,
        checkpoint_every=200,
    ),
    "glance_finetune": Config(
        GlanceConfig(),
        (),
        steps=0,
        start_from="fast",
        finetune=True,
        batch_size=8,
        turn_share=0.25,
        average_over=50,
        validation_share=0.12,
        checkpoint_every=200,
    ),
    "glance_finetune_accurate": Config(
        AccurateGlanceConfig(size=336, dropout=0.2, votes=True),
        (),
        steps=0,
        start_from="accurate",
        finetune=True,
        batch_size=8,
        turn_share=0.25,
        views=12,
        learning_rate=3e-3,
        weight_decay=0.1,
        average_over=50,
        validation_share=0.12,
        checkpoint_every=250,
    ),
    # About 170 epochs of the 5,540 photos of VOC 2007 and 2012 that show the five classes.
    "glance_voc": Config(PaperGlanceConfig(), ("data/voc",), steps=60_000, learning_rate=1e-3),
    # Plain Adam, for about 150 epochs of SBU's 4,085 pairs.
    "cpnet_sbu": Config(
        CPNetConfig(),
        ("data/sbu",),
        steps=50_000,
        batch_size=12,
        learning_rate=1e-4,
        warmup=0.0,
        beta2=0.999,
        clip_norm=0.0,
        weight_decay=0.0,
        average_over=1,
    ),
    "cpnet_demo": Config(
        CPNetConfig(size=48, scales=(48,), width=4, blocks=3),
        (str(demo.SOURCE),),
        steps=300,
        batch_size=8,
        learning_rate=5e-3,
        average_over=20,
        validation_share=0.25,
        checkpoint_every=60,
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
        config = _replace(config, field, _parse(field, text, known[field]))
    return config


def flatten(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A config's fields under their dotted names."""
    model = {f"model.{name}": value for name, value in fields["model"].items()}
    return {name: value for name, value in fields.items() if name != "model"} | model


def _parse(field: str, text: str, old: Any) -> Any:
    """The text as a value of the old one's type."""
    if isinstance(old, tuple):
        words = filter(None, map(str.strip, text.split(",")))
        return tuple(_parse(field, word, old[0] if old else "") for word in words)
    try:
        return BOOLEANS[text.lower()] if isinstance(old, bool) else type(old)(text)
    except (KeyError, ValueError):
        raise InputError(
            f"--config.{field} takes one {type(old).__name__}, not {text!r}."
        ) from None


def _replace(config: Any, field: str, value: Any) -> Any:
    name, _, inner = field.partition(".")
    value = _replace(getattr(config, name), inner, value) if inner else value
    return dataclasses.replace(config, **{name: value})
