"""The second pure core: from a crop to a soft mask.

The evidence network knows what the object is, but only on a coarse grid. Superpixels know where
edges are. The solve joins the two: a superpixel in doubt follows sure ones of its own colour.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Real

from extract import graph, superpixels
from extract.accurate import AnyEvidenceConfig
from extract.colour import lab_from_rgb, linear_lab
from extract.regions import find_regions
from extract.saliency import robust_background
from extract.solver import Solved, solve
from vision_jax.errors import unknown
from vision_jax.network import Network

METHODS = ("learned", "evidence", "paper")

PAPER_MARGIN, PAPER_SIZE, PAPER_TILE = 2.0, 100, 10

# Those of "learned", all chosen on photos held out from the training data.
LIGHTNESS = 0.6  # Shading changes L within one object, so L counts for less than a and b.
COMPACTNESS, ROUNDS = 10.0, 3
SIGMA, MU = 6.0, 0.01
SMOOTHING = 0.45
EDGE_COMPACTNESS, SOFTNESS = 6.0, 5.0
SHARPNESS = 8.0  # Logits for each unit of the solution.
# For both methods. Chosen on COCO training photos, with and without composites.
SHADOW_WEIGHT = 0.5


def crop_to_mask(
    network: Network[AnyEvidenceConfig],
    crop: Real[Array, "s s 3"],
    method: str = "learned",
    shadow: Float[Array, "t t"] | None = None,
) -> Float[Array, "s s"]:
    """How sure it is that each pixel of one RGB crop (0..255) is the boxed object, in 0..1.

    The crop shows the box enlarged by `config.margin`, stretched to twice `config.size`. For
    "paper" it shows the doubled box, stretched to 100x100, and the network is not used. `shadow` is
    the probability of a cast shadow over the same region, at any size.
    """
    return crop_to_steps(network, crop, method, shadow)[1]


def crop_to_steps(
    network: Network[AnyEvidenceConfig],
    crop: Real[Array, "s s 3"],
    method: str,
    shadow: Float[Array, "t t"] | None = None,
) -> tuple[Solved, Float[Array, "s s"]]:
    """The solve behind `crop_to_mask`, and that mask."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if method == "paper":
        regions = find_regions(lab_from_rgb(crop), PAPER_TILE)
        shade = 0.0 if shadow is None else regions.means(_resized(shadow, crop))
        solved = robust_background(regions, SHADOW_WEIGHT * shade)
        return solved, solved.solution[solved.labels]
    small = _halve(crop)
    coarse = network(small[None])
    logits = _resized(coarse[0], crop)
    if method == "evidence":  # Each of the network's cells is its own solution.
        share, cells = jax.nn.sigmoid(coarse.ravel()), jnp.arange(coarse.size)
        solved = Solved(cells.reshape(coarse.shape[1:]), 1 - share, share, share)
        return solved, jax.nn.sigmoid(logits)
    evidence = jax.nn.sigmoid(_resized(coarse[0], small))
    shadow = None if shadow is None else _resized(shadow, small)
    solved, saliency = solve_evidence(crop, small, evidence, network.config.tile, shadow)
    return solved, jax.nn.sigmoid(logits + SHARPNESS * (saliency - 0.5))


def solve_evidence(
    crop: Real[Array, "2*s 2*s 3"],
    halved: Float[Array, "s s 3"],
    evidence: Float[Array, "s s"],
    tile: int,
    shadow: Float[Array, "s s"] | None = None,
) -> tuple[Solved, Float[Array, "2*s 2*s"]]:
    """The solution for superpixels weighted by the evidence, and its spread over the pixels."""
    small, lab = (linear_lab(rgb, LIGHTNESS) for rgb in (halved, crop))
    found = superpixels.slic(small, tile=tile, compactness=COMPACTNESS, rounds=ROUNDS)
    labels, share = found.labels(), found.means(evidence)
    sureness = abs(2 * share - 1) + 0.02  # Never zero, so that the system is never singular.
    foreground, background = sureness * share, sureness * (1 - share)
    if shadow is not None:  # Where the network is sure of the object, a shadow is its shaded side.
        background += SHADOW_WEIGHT * found.means(shadow) * (1 - share)
    likeness = graph.gaussian(graph.distances(found.colours), SIGMA, reach=jnp.inf)
    smoothness = SMOOTHING * graph.smoothness(likeness, graph.adjacency(labels, len(share)), mu=MU)
    solution = solve(foreground, background, smoothness)
    return Solved(labels, background, foreground, solution), found.spread(
        jax.nn.sigmoid(SHARPNESS * (solution - 0.5)),
        lab,
        compactness=EDGE_COMPACTNESS,
        softness=SOFTNESS,
    )


def _resized(plane: Array, like: Array) -> Array:
    return jax.image.resize(plane, like.shape[:2], "linear")


def _halve(rgb: Real[Array, "2*s 2*s 3"]) -> Float[Array, "s s 3"]:
    rows = jnp.float32(rgb[::2]) + rgb[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) / 4
