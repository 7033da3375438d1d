"""A shadow evaluation that can be cited: its table, its result file and its worst cases."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from cpnet_jax import metrics
from cpnet_jax.metrics import UCF_SUBSET_SIZE, UCF_SUBSETS, Errors
from cpnet_jax.pairs import Labelled
from extract.drawing import sheet
from launch.outputs import is_model_labelled
from launch.tasks.base import Request
from vision_jax.errors import InputError
from vision_jax.images import Rgb
from vision_jax.threads import in_threads

Finder: TypeAlias = Callable[[Labelled, Rgb], list[NDArray[np.bool_]]]

WORST = 8
# By 2 * truth + found: lit, false shadow, missed shadow, shadow.
OUTCOMES = np.array([[0, 0, 0], [255, 130, 30], [50, 140, 255], [255, 255, 255]], np.uint8)
PROTOCOL = {
    "ber": "100 * (1 - (TP / (TP + FN) + TN / (TN + FP)) / 2). shadow and non_shadow are the two "
    "error rates, in percent.",
    "truth": "Each mask at its own size. Shadow is above half of white: above 127 of 255.",
    "pooled": "Pixels are counted over all images, and the rates taken once.",
    "per_image_mean": "The rates are taken for each image, and averaged.",
    "absent_class": "A class with no pixels has the rate null, and BER is then the other's rate.",
}
UCF_PROTOCOL = (
    f"The mean of the pooled rates of {UCF_SUBSETS} subsets. Subset k is the first "
    f"{UCF_SUBSET_SIZE} of numpy.random.RandomState(k).permutation over `images`, for k from 0."
)


def ber_report(
    request: Request, pairs: Sequence[Labelled], names: Sequence[str], find: Finder, method: str
) -> str:
    """Scores a photo at a time, writes the result file and the sheet, and returns the table.

    Args:
        request: What is scored, and where to write.
        pairs: The test photos.
        names: A name for each of the masks that `find` gives. The first is the one drawn.
        find: From a pair and its photo to the predicted masks.
        method: How those masks are made, for the protocol.
    """
    ucf = request.protocol == "ucf"
    if ucf and len(pairs) < UCF_SUBSET_SIZE:
        raise InputError(
            f"{request.folder} has {len(pairs)} test photos, and the UCF protocol draws "
            f"{UCF_SUBSET_SIZE}."
        )
    counts = np.zeros((len(names), len(pairs), 2, 2), np.int64)
    worst: list[tuple[float, list[tuple[str, Rgb]]]] = []

    def shown(pair: Labelled) -> tuple[Rgb, NDArray[np.bool_], list[NDArray[np.bool_]]]:
        photo, truth = pair.load()
        return photo, truth, find(pair, photo)

    found = in_threads(shown, pairs)
    for index, pair in enumerate(tqdm(pairs, unit="photo", leave=False, disable=None)):
        photo, truth, masks = next(found)
        counts[:, index] = [metrics.count_pixels(mask, truth) for mask in masks]
        ber = metrics.pooled(counts[0, index, None]).ber
        if len(worst) < WORST or ber > worst[-1][0]:
            worst.append((ber, _pictures(pair.name, ber, photo, truth, masks[0])))
            worst = sorted(worst, key=lambda case: -case[0])[:WORST]

    summaries = {name: _summary(one, ucf) for name, one in zip(names, counts, strict=True)}
    model_labelled = is_model_labelled(request.folder)
    record = {
        "truth_is_model_labelled": model_labelled,
        "protocol": {
            **PROTOCOL,
            "prediction": method,
            **({"ucf_subsets": UCF_PROTOCOL} if ucf else {}),
        },
        "results": {
            name: {pooling: errors._asdict() for pooling, errors in summary.items()}
            for name, summary in summaries.items()
        },
        "images": [
            {"name": pair.name, **dict(zip(names, map(_counted, one), strict=True))}
            for pair, one in zip(pairs, counts.swapaxes(0, 1), strict=True)
        ],
    }
    result, picture = request.write_result(record), request.path(".worst.png")
    Image.fromarray(sheet([row for _, row in worst])).save(picture)

    lines = [f"{request.folder}: error rates in percent on {len(pairs)} photos"]
    lines.append(f"{'':<28}{'BER':>7}{'shadow':>8}{'non-shadow':>12}")
    for name, summary in summaries.items():
        for pooling, errors in summary.items():
            ber_text, shadow, lit = ("none" if rate is None else f"{rate:.2f}" for rate in errors)
            label = f"{name}, {pooling.replace('_', ' ')}"
            lines.append(f"{label:<28}{ber_text:>7}{shadow:>8}{lit:>12}")
    for absent, total in zip(("shadow", "non-shadow"), counts[0, :, :, 1].sum(0), strict=True):
        if not total:
            lines.append(
                f"The masks have no {absent} pixel, so BER is the other class's rate alone."
            )
    if model_labelled:
        lines.append("These masks are model-labelled, so this is agreement with that model.")
    return "\n".join([*lines, f"Wrote {result} and {picture}"])


def _summary(counts: NDArray[np.int64], ucf: bool) -> dict[str, Errors]:
    summary = {
        "pooled": metrics.pooled(counts),
        "per_image_mean": metrics.mean_errors(metrics.per_photo(counts)),
    }
    if ucf:
        subsets = [metrics.pooled(counts[rows]) for rows in metrics.ucf_subsets(len(counts))]
        summary["ucf_subsets"] = metrics.mean_errors(subsets)
    return summary


def _counted(counts: NDArray[np.int64]) -> dict[str, Any]:
    (missed, shadow), (false, lit) = counts.tolist()
    return {"TP": shadow - missed, "FN": missed, "FP": false, "TN": lit - false}


def _pictures(
    name: str, ber: float, photo: Rgb, truth: NDArray[np.bool_], found: NDArray[np.bool_]
) -> list[tuple[str, Rgb]]:
    step = 1 + max(truth.shape) // 1024  # Keeps the sheet's rows small, whatever the photos' size.
    truth, found = truth[::step, ::step], found[::step, ::step]
    return [
        (name, photo[::step, ::step].copy()),
        ("truth", OUTCOMES[3 * truth]),
        (f"BER {ber:.1f}: blue missed, orange false", OUTCOMES[2 * truth + found]),
    ]
