"""Training and scoring the shadow network."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cpnet_jax import demo, metrics
from cpnet_jax.examples import training_square
from cpnet_jax.loss import balanced_cross_entropy, soft_jaccard_loss
from cpnet_jax.masks import are_probabilities, read_prediction
from cpnet_jax.model import MERGES, CPNetConfig
from cpnet_jax.pairs import LAYOUT, Labelled, MaskFolder, read_pairs, splits_in
from cpnet_jax.predict import ShadowConfig, merged, scale_maps
from extract.params import Params
from launch import splits
from launch.config import Config
from launch.features import FeatureCache
from launch.outputs import is_model_labelled
from launch.tasks.base import Request, Scorer, Task, Tree, forward, initialiser
from launch.tasks.shadow_report import ber_report
from vision_jax.augment import dimmed
from vision_jax.errors import InputError, each
from vision_jax.images import Rgb
from vision_jax.network import Network

MAX_TAUGHT_SHADOW = 0.3  # A teacher that marks more has mostly taken a dark room for shadow.
TAUGHT_RATIO = 3  # Other pairs repeat, until each has fewer model-labelled ones against it.
DIM_LIGHT, DIM_NOISE = 0.25, 5.0


def task(config: Config, model: ShadowConfig, cache: FeatureCache) -> Task:
    """Trains on the pairs of `config.data` that lie in no test folder."""
    sets = [(Path(folder), _read(Path(folder), "train")) for folder in config.data]
    taught = [pair for folder, some in sets if is_model_labelled(folder) for pair in some]
    # Validation on a model's labels would choose the weights that best repeat its mistakes.
    trusted = [pair for folder, some in sets if not is_model_labelled(folder) for pair in some]
    trusted, taught = (trusted, taught) if trusted else (taught, [])
    held = splits.held_out([pair.path for pair in trusted], config.validation_share)
    train = [pair for pair in trusted if pair.path not in held]
    validation = [pair for pair in trusted if pair.path in held]
    sound = [pair for pair in taught if pair.load()[1].mean() <= MAX_TAUGHT_SHADOW]
    print(f"{len(train) + len(sound)} pairs to train on, {len(validation)} held out")
    if len(sound) < len(taught):
        print(
            f"{len(taught) - len(sound)} model-labelled pairs left out "
            f"as over {MAX_TAUGHT_SHADOW:.0%} shadow"
        )
    train = train * (1 + len(sound) // (TAUGHT_RATIO * len(train))) + sound

    def loss(variables: Tree, batch: Tree, key: Array) -> tuple[dict[str, Array], Tree]:
        outputs, stats = forward(model, variables, batch, key)
        if isinstance(model, CPNetConfig):
            return {"jaccard": soft_jaccard_loss(batch["mask"], jax.nn.sigmoid(outputs))}, stats
        return {"pixel": balanced_cross_entropy(batch["mask"], outputs)}, stats

    def score(network: Network[ShadowConfig]) -> tuple[dict[str, float], Network[Any]]:
        counts = [
            metrics.count_pixels(_masks(network, [model.merge], photo)[0], truth)
            for photo, truth in (pair.load() for pair in validation)
        ]
        return {"BER": metrics.pooled(np.array(counts)).ber}, network

    # On photos with no shadow, the weights that never find any would be chosen as the best.
    scorable = any(pair.load()[1].any() for pair in validation)
    init, example = initialiser(config, model), partial(training_square, train, model)
    choice = score if scorable else None, lambda metrics: -metrics["BER"]
    return Task(init, loss, len(train), example, *choice, {pair.path for pair in train})


def report(params: Params, request: Request) -> str:
    """The table of BER on a folder's test split, for each way to merge the scales."""
    network = params.shadow
    config = network.config
    others = [merge for merge in MERGES if merge != config.merge and len(config.scales) > 1]
    merges = [config.merge, *others]
    method = (
        f"Maps at the scales {list(config.scales)} are enlarged bilinearly to the mask's size, "
        f"merged as the result's name says, and cut above {config.threshold}."
    )
    if dim := request.protocol == "dim":
        method += f" Photos get {DIM_LIGHT} of the light, and noise of {DIM_NOISE} levels."

    def find(pair: Labelled, photo: Rgb) -> list[NDArray[np.bool_]]:
        if dim:
            photo = dimmed(
                np.random.default_rng([*pair.name.encode()]), photo, DIM_LIGHT, DIM_NOISE
            )
        return _masks(network, merges, photo)

    return ber_report(request, request.unseen(_read(request.folder, "test")), merges, find, method)


def report_predictions(request: Request) -> str:
    """The same table for another method, whose masks are in the folder `request.source`."""
    if request.protocol not in ("all", "ucf"):
        raise InputError(
            f"--protocol={request.protocol} changes the input, so it needs weights to run."
        )
    if not (folder := Path(request.source)).is_dir():
        raise InputError(f"{folder}: no such folder of predictions.")
    pairs, masks = _read(request.folder, "test"), MaskFolder(folder)
    soft = are_probabilities(each(lambda pair: masks.file_for(pair.name, pair.path), pairs))

    def find(pair: Labelled, photo: Rgb) -> list[NDArray[np.bool_]]:
        return [read_prediction(masks.file_for(pair.name, pair.path), photo.shape, soft=soft)]

    method = (
        f"Files are read as {'probabilities' if soft else 'masks'}, enlarged bilinearly to the "
        "true mask's size, and cut above half of white."
    )
    return ber_report(request, pairs, ["predictions"], find, method)


SCORER = Scorer(
    report,
    can_score=lambda _, folder: folder == demo.SOURCE or bool(splits_in(folder)),
    has_test_split=lambda folder: folder == demo.SOURCE or bool(splits_in(folder) - {"train"}),
    default_data=Path("data/sbu"),
    layout=LAYOUT,
    protocols=("ucf", "dim"),
)


def _read(folder: Path, split: str) -> Sequence[Labelled]:
    return demo.composites(split) if folder == demo.SOURCE else read_pairs(folder, split)


def _masks(
    network: Network[ShadowConfig], merges: Sequence[str], photo: Rgb
) -> list[NDArray[np.bool_]]:
    maps = scale_maps(network, photo)
    return [merged(maps, photo.shape, merge, network.config.threshold).mask for merge in merges]
