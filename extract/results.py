"""What the public functions return."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from extract.crops import Window
from extract.grasps import Grasp
from extract.scene import Scene
from vision_jax.images import Rgb
from vision_jax.pictures import png

SHOWN_ROWS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Boxes:
    """The objects in one photo, best first. Indexing gives the same type, as does iterating.

    Attributes:
        boxes: (n, 4) x0 y0 x1 y1, in pixels from the photo's top left corner.
        scores: (n,) in 0..1.
        labels: n class names.
        class_ids: (n,) indices into `params.glance.config.classes`. Zeros for a caller's boxes.
        shape: The photo's (height, width).
        preview: A small copy of the photo, for a notebook to show.
    """

    boxes: NDArray[np.float32]
    scores: NDArray[np.float32]
    labels: list[str]
    class_ids: NDArray[np.int32]
    shape: tuple[int, int]
    preview: Rgb

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int | slice | list[int] | NDArray[Any]) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[index])
        taken: dict[str, Any] = {}
        for field in dataclasses.fields(self):
            column = getattr(self, field.name)
            if isinstance(column, np.ndarray) and field.name != "preview":
                taken[field.name] = column[rows]
            elif isinstance(column, list):
                taken[field.name] = [column[row] for row in rows]
        return dataclasses.replace(self, **taken)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        height, width = self.shape
        side = max(map(len, ["label", *self.labels]))
        lines = [f"{type(self).__name__}: {len(self)} in a {width}x{height} photo"]
        lines += [f"{'label':<{side}}  score     x0     y0     x1     y1"] * bool(self)
        for one in self[:SHOWN_ROWS]:
            box = "".join(f"{value:7.0f}" for value in one.boxes[0])
            lines.append(f"{one.labels[0]:<{side}}{one.scores[0]:7.2f}{box}")
        return "\n".join(lines + [f"and {len(self) - SHOWN_ROWS} more"] * (len(self) > SHOWN_ROWS))

    def _repr_png_(self) -> bytes:
        """The picture that a notebook shows."""
        from extract.drawing import overlaid  # It imports this module.

        return png(overlaid(self.preview.copy(), self))

    def captions(self) -> list[str]:
        """Each object's label and score, as in "cat 0.87"."""
        return [
            f"{label} {score:.2f}" for label, score in zip(self.labels, self.scores, strict=True)
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Targets(Boxes):
    """`Boxes` with a mask for each, kept at crop size until `masks` is asked for."""

    scene: Scene
    rows: NDArray[np.int64]

    @cached_property
    def masks(self) -> NDArray[np.bool_]:
        """(n, height, width). For many targets in a large photo, take `targets[i].masks[0]`."""
        masks = np.zeros((len(self), *self.shape), bool)
        for mask, (window, inside) in zip(masks, self.windows(), strict=True):
            mask[window] = inside
        return masks

    @property
    def grasps(self) -> list[Grasp | None]:
        """One for each target, clear of all that were found with it. None for an empty mask."""
        return [self.scene.grasps[row] for row in self.rows]

    def windows(self) -> Iterator[tuple[Window, NDArray[np.bool_]]]:
        """For each target, the rows and columns of the photo around it, and its mask there."""
        return map(self.scene.mask, self.rows.tolist())
