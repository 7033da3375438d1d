"""Average precision by the rules of PASCAL VOC, and the choice of a score threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glance_jax.boxes import iou_xyxy
from glance_jax.detect import Detections
from glance_jax.labels import LabelledPhoto


class Matches(NamedTuple):
    """Detections in order of falling score, whether each found an object, and how many exist."""

    scores: NDArray[np.float64]
    hits: NDArray[np.bool_]
    objects: int

    @classmethod
    def ranked(cls, pairs: Sequence[tuple[float, bool]], objects: int) -> "Matches":
        """From (score, hit) pairs in any order."""
        scores, hits = np.reshape(sorted(pairs, key=lambda pair: -pair[0]), (-1, 2)).T
        return cls(scores, hits > 0, objects)

    @property
    def precision(self) -> NDArray[np.float64]:
        """At each rank."""
        return self.hits.cumsum() / np.arange(1, len(self.hits) + 1)

    @property
    def recall(self) -> NDArray[np.float64]:
        """At each rank."""
        return self.hits.cumsum() / self.objects


def match(
    found: Sequence[Detections],
    photos: Sequence[LabelledPhoto],
    classes: Sequence[str],
    *,
    min_iou: float = 0.5,
) -> dict[str, Matches]:
    """The matches of each class that the photos show.

    A detection goes to the object that it overlaps most. A second one there is a miss, and one on
    a `difficult` object counts neither way.
    """
    matches = {}
    for label, name in enumerate(classes):
        pairs: list[tuple[float, bool]] = []
        objects = 0
        for (boxes, scores, labels), photo in zip(found, photos, strict=True):
            rows = [row for row, other in enumerate(photo.names) if other == name]
            difficult, taken = photo.difficult[rows], set()
            objects += int((~difficult).sum())
            ious = iou_xyxy(np.asarray(boxes[labels == label, None]), photo.boxes[rows])
            for iou, score in zip(ious, scores[labels == label].tolist(), strict=True):
                if iou.max(initial=0) < min_iou:
                    pairs.append((score, False))
                elif not difficult[nearest := iou.argmax()]:
                    pairs.append((score, nearest not in taken))
                    taken.add(nearest)
        if objects:
            matches[name] = Matches.ranked(pairs, objects)
    return matches


def average_precision(matches: Matches) -> float:
    """The mean, over recalls of 0, 0.1 ... 1, of the best precision at that recall or above."""
    precision, recall = matches.precision, matches.recall
    return float(np.mean([precision[recall >= level / 10].max(initial=0) for level in range(11)]))


def pool(matches: Sequence[Matches]) -> Matches:
    """All classes as one ranking."""
    pairs = [pair for m in matches for pair in zip(m.scores, m.hits, strict=True)]
    return Matches.ranked(pairs, sum(m.objects for m in matches))


def best_threshold(matches: Matches) -> float:
    """The score, in steps of 0.05, at which F1 is highest. Finer steps would only fit noise."""
    levels = np.arange(19, 0, -1) / 20
    kept = matches.scores >= levels[:, None]
    f1 = 2 * (kept & matches.hits).sum(1) / (kept.sum(1) + matches.objects)
    tied = levels[f1 == f1.max()]
    return float(tied[len(tied) // 2])
