"""A depth map with its camera, and the surface that it shows around a point. Host code."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vision_jax import affine
from vision_jax.errors import InputError

MIN_POINTS = 12
REACH = 0.7  # Of the way to the mask's edge, where depth cameras are least reliable.
MAX_METRES = 100.0


@dataclass(frozen=True, eq=False)
class DepthMap:
    """Metres along the camera's axis for each pixel, and the matrix from x, y and 1 to its ray."""

    metres: NDArray[np.float32]
    to_ray: NDArray[np.float64]


def checked_depth(
    depth: ArrayLike, intrinsics: ArrayLike, scale: float | None, shape: tuple[int, ...]
) -> DepthMap:
    """A caller's depth for a photo of this shape. It is copied, as cameras reuse their buffers."""
    raw = np.asarray(depth)
    raw = raw[..., 0] if raw.shape[2:] == (1,) else raw
    if raw.shape != shape[:2] or raw.dtype.kind not in "uif":
        raise InputError(
            f"depth= must be numbers aligned to the photo, of shape {shape[:2]}; got {raw.dtype} "
            f"of shape {raw.shape}."
        )
    if raw.dtype.kind != "f" and scale is None:
        raise InputError(
            "Integer depth needs depth_scale=, in metres a unit: 0.001 for millimetres."
        )
    if scale is not None and not 0 < scale < np.inf:
        raise InputError(f"depth_scale must be positive, not {scale}.")
    metres = np.multiply(raw, scale or 1, dtype=np.float32)
    known = (sample := metres[::8, ::8])[np.isfinite(sample) & (sample > 0)]
    if known.size and (median := np.median(known)) > MAX_METRES:
        raise InputError(
            f"The median depth is {median:g} m. For millimetres, pass depth_scale=0.001."
        )

    form = "intrinsics= must be the 3x3 matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels"
    try:
        camera = np.array(intrinsics, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{form}: {error}") from error
    upper = camera.shape == (3, 3) and np.isfinite(camera).all() and not np.tril(camera, -1).any()
    if not (upper and camera[2, 2] == 1 and (camera.diagonal() > 0).all()):
        raise InputError(f"{form}; got {camera.tolist()}.")
    camera[:2, 2] += 0.5  # A camera's matrix has the first pixel's centre at 0, and we at 0.5.
    return DepthMap(metres, affine.inverse(camera))


@dataclass(frozen=True, eq=False)
class Surface:
    """Inverse depth as a polynomial in the offset from `centre`, in units of `radius`.

    A plane's inverse depth is exactly linear in the pixel's position.
    """

    coefficients: NDArray[np.float64]
    centre: NDArray[np.float64]
    radius: float
    to_ray: NDArray[np.float64]

    def at(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """The (n, 3) places that the camera sees at (n, 2) pixels."""
        inverse = _terms((points - self.centre) / self.radius) @ self.coefficients
        inverse = inverse.clip(self.coefficients[0] / 2, self.coefficients[0] * 2)
        return np.insert(points, 2, 1, axis=1) @ self.to_ray.T / inverse[:, None]

    def normal(self) -> NDArray[np.float64]:
        """At the centre, facing the camera."""
        slope = self.coefficients[1:3] / self.radius
        plane = np.linalg.solve(self.to_ray.T, [*slope, self.coefficients[0] - slope @ self.centre])
        return -plane / np.linalg.norm(plane)


def fit_surface(
    depth: DepthMap, inside: NDArray[np.float64], centre: NDArray[np.float64], thickness: float
) -> Surface | None:
    """The surface through a target's (n, 2) pixels near `centre`. None if they are all holes."""
    metres = depth.metres[inside[:, 1].astype(int), inside[:, 0].astype(int)]
    valid, distance = np.isfinite(metres) & (metres > 0), np.hypot(*(inside - centre).T)
    if valid.sum() < 3:
        return None
    # Around a hole, the disc grows until it holds as many readings as it should have.
    count = max(MIN_POINTS, int((distance <= REACH * thickness).sum()))
    chosen = np.flatnonzero(valid)[distance[valid].argsort()[:count]]
    radius = max(float(distance[chosen].max()), 1)
    offsets, inverse = (inside[chosen] - centre) / radius, 1 / metres[chosen].astype(np.float64)
    terms = _terms(offsets)
    if len(chosen) < 4 * MIN_POINTS or np.hypot(*offsets.mean(0)) > 0.25:
        terms[:, 3:] = 0  # A curve through few readings, or those of one side, is a guess.
    level = np.median(inverse)
    errors = inverse - level
    for _ in range(3):  # Stray readings are left out.
        kept = abs(errors) <= 4 * np.median(abs(errors)) + 1e-4 * level
        coefficients = np.linalg.lstsq(terms[kept], inverse[kept] - level)[0]
        errors = inverse - level - terms @ coefficients
    coefficients[0] += level
    return Surface(coefficients, centre, radius, depth.to_ray) if coefficients[0] > 0 else None


def _terms(offsets: NDArray[np.float64]) -> NDArray[np.float64]:
    """1, x, y, x², xy and y². The curved ones stop growing at about the mask's nearest edge."""
    x, y = offsets.T / np.maximum(REACH * np.hypot(*offsets.T), 1)
    return np.column_stack([np.ones_like(x), offsets, x * x, x * y, y * y])
