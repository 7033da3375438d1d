"""What the public functions return."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from extract.crops import CropMask


@dataclass(frozen=True, eq=False, repr=False)
class Boxes:
    """The objects in one photo, best first. Indexing gives the same type, as does iterating.

    Attributes:
        boxes: (n, 4) x0 y0 x1 y1, in pixels from the photo's top left corner.
        scores: (n,) in 0..1.
        labels: n class names.
        shape: The photo's (height, width).
    """

    boxes: NDArray[np.float32]
    scores: NDArray[np.float32]
    labels: list[str]
    shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int | slice | list[int] | NDArray[Any]) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[index])
        taken: dict[str, Any] = {}
        for field in dataclasses.fields(self):
            column = getattr(self, field.name)
            if isinstance(column, np.ndarray):
                taken[field.name] = column[rows]
            elif isinstance(column, list):
                taken[field.name] = [column[row] for row in rows]
        return dataclasses.replace(self, **taken)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.captions())})"

    def captions(self) -> list[str]:
        """Each object's label and score, as in "cat 0.87"."""
        return [
            f"{label} {score:.2f}" for label, score in zip(self.labels, self.scores, strict=True)
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Targets(Boxes):
    """`Boxes` with a mask for each, kept at crop size until `masks` is asked for."""

    crop_masks: list[CropMask]

    @cached_property
    def masks(self) -> NDArray[np.bool_]:
        """(n, height, width). For many targets in a large photo, take `targets[i].masks[0]`."""
        masks = np.zeros((len(self), *self.shape), bool)
        for mask, crop_mask in zip(masks, self.crop_masks, strict=True):
            crop_mask.paste(mask)
        return masks
