"""Average precision by the rules of PASCAL VOC or of COCO, and the choice of a score threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glance_jax.boxes import iou_xyxy
from glance_jax.detect import Detections
from glance_jax.labels import LabelledPhoto

AP_MIN_SCORE = 0.01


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
    coco_rules: bool = False,
) -> dict[str, Matches]:
    """The matches of each class that the photos show.

    A detection goes to the object that it overlaps most. A second one there is a miss, and one on
    a `difficult` object counts neither way. By COCO's rules, a second one may go to the
    next best object instead.
    """
    matches = {}
    for label, name in enumerate(classes):
        pairs: list[tuple[float, bool]] = []
        objects = 0
        for (boxes, scores, labels), photo in zip(found, photos, strict=True):
            if not (rows := [row for row, other in enumerate(photo.names) if other == name]):
                pairs += [(score, False) for score in scores[labels == label].tolist()]
                continue
            difficult, taken = photo.difficult[rows], set[int]()
            objects += int((~difficult).sum())
            ious = iou_xyxy(np.asarray(boxes[labels == label, None]), photo.boxes[rows])
            for iou, score in zip(ious, scores[labels == label].tolist(), strict=True):
                if coco_rules:
                    iou[list(taken)] = 0
                if iou.max(initial=0) < min_iou:
                    pairs.append((score, False))
                elif not difficult[nearest := int(iou.argmax())]:
                    pairs.append((score, nearest not in taken))
                    taken.add(nearest)
        if objects:
            matches[name] = Matches.ranked(pairs, objects)
    return matches


def average_precision(matches: Matches, points: int | None = 11) -> float:
    """The mean, over evenly spaced recalls, of the best precision at that recall or above.

    VOC 2007 takes 11 points, and COCO 101. None takes all, as VOC does from 2010 on.
    """
    best = np.maximum.accumulate(np.append(matches.precision, 0)[::-1])[::-1]
    if points is None:
        return float(best[:-1][matches.hits].sum() / matches.objects)
    # A recall of just 3/10 reaches 0.3. COCO's code steps by 0.01, and so misses some such ties.
    levels = np.linspace(0, 1, points) if points == 101 else np.arange(points) / (points - 1)
    return float(best[np.searchsorted(matches.recall, levels)].mean())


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
