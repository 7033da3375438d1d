"""The second pure core: from a crop to a soft mask.

The evidence network knows what the object is, but only on a coarse grid. Superpixels know where
edges are. The solve joins the two: a superpixel in doubt follows sure ones of its own colour.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Real

from extract import graph, superpixels
from extract.accurate import AnyEvidenceConfig
from extract.colour import lab_from_rgb
from extract.regions import find_regions
from extract.saliency import robust_background
from extract.solver import Solved, solve
from vision_jax.errors import unknown
from vision_jax.network import Network

METHODS = ("learned", "evidence", "paper")

PAPER_MARGIN, PAPER_SIZE, PAPER_TILE = 2.0, 100, 10

# Those of "learned", all chosen on photos held out from the training data.
LIGHTNESS = 0.6  # Shading changes L within one object, so L counts for less than a and b.
COMPACTNESS = 10.0
SIGMA, MU = 6.0, 0.01
SMOOTHING = 0.45
EDGE_COMPACTNESS, SOFTNESS = 6.0, 5.0
SHARPNESS = 8.0  # Logits for each unit of the solution.


def crop_to_mask(
    network: Network[AnyEvidenceConfig], crop: Real[Array, "s s 3"], method: str = "learned"
) -> Float[Array, "s s"]:
    """How sure it is that each pixel of one RGB crop (0..255) is the boxed object, in 0..1.

    The crop shows the box enlarged by `config.margin`, stretched to twice `config.size`. For
    "paper" it shows the doubled box, stretched to 100x100, and the network is not used.
    """
    return crop_to_steps(network, crop, method)[1]


def crop_to_steps(
    network: Network[AnyEvidenceConfig], crop: Real[Array, "s s 3"], method: str
) -> tuple[Solved, Float[Array, "s s"]]:
    """The solve behind `crop_to_mask`, and that mask."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if method == "paper":
        solved = robust_background(find_regions(lab_from_rgb(crop), PAPER_TILE))
        return solved, solved.solution[solved.labels]
    small = _halve(crop.transpose(2, 0, 1).astype(jnp.float32)).transpose(1, 2, 0)
    coarse = network(small[None])
    logits = jax.image.resize(coarse[0], crop.shape[:2], "linear")
    if method == "evidence":  # Each of the network's cells is its own solution.
        share, cells = jax.nn.sigmoid(coarse.ravel()), jnp.arange(coarse.size)
        solved = Solved(cells.reshape(coarse.shape[1:]), 1 - share, share, share)
        return solved, jax.nn.sigmoid(logits)
    evidence = jax.nn.sigmoid(jax.image.resize(coarse[0], small.shape[:2], "linear"))
    solved, saliency = solve_evidence(lab_from_rgb(crop), evidence, network.config.tile)
    return solved, jax.nn.sigmoid(logits + SHARPNESS * (saliency - 0.5))


def solve_evidence(
    lab: Float[Array, "3 2*s 2*s"], evidence: Float[Array, "s s"], tile: int
) -> tuple[Solved, Float[Array, "2*s 2*s"]]:
    """The solution for superpixels weighted by the evidence, and its spread over the pixels."""
    lab = lab * jnp.array([LIGHTNESS, 1, 1])[:, None, None]
    found = superpixels.slic(_halve(lab), tile=tile, compactness=COMPACTNESS)
    labels, share = found.labels(), found.means(evidence)
    sureness = abs(2 * share - 1) + 0.02  # Never zero, so that the system is never singular.
    foreground, background = sureness * share, sureness * (1 - share)
    likeness = graph.gaussian(graph.distances(found.colours), SIGMA, reach=jnp.inf)
    smoothness = SMOOTHING * graph.smoothness(likeness, graph.adjacency(labels, len(share)), mu=MU)
    solution = solve(foreground, background, smoothness)
    return Solved(labels, background, foreground, solution), found.spread(
        jax.nn.sigmoid(SHARPNESS * (solution - 0.5)),
        lab,
        compactness=EDGE_COMPACTNESS,
        softness=SOFTNESS,
    )


def _halve(planes: Array) -> Array:
    rows = planes[:, ::2] + planes[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4
