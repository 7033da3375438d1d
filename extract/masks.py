"""The second pure core: from a crop to a soft mask.

The evidence network knows what the object is, but only on a coarse grid. Superpixels know where
edges are. The solve joins the two: a superpixel in doubt follows sure ones of its own colour.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Real

from extract import graph, superpixels
from extract.colour import lab_from_rgb
from extract.evidence import EvidenceConfig, EvidenceNet
from extract.solver import solve
from vision_jax.errors import unknown
from vision_jax.weights import Network

METHODS = ("learned", "evidence")

# All chosen on photos held out from the training data.
TILE = 8  # At the network's size, where SLIC runs.
LIGHTNESS = 0.6  # Shading changes L within one object, so L counts for less than a and b.
COMPACTNESS = 10.0
SIGMA, MU = 6.0, 0.01
SMOOTHING = 0.45
EDGE_COMPACTNESS, SOFTNESS = 6.0, 5.0
SHARPNESS = 8.0  # Logits for each unit of the solution.


def crop_to_mask(
    network: Network[EvidenceConfig], crop: Real[Array, "s s 3"], method: str = "learned"
) -> Float[Array, "s s"]:
    """How sure it is that each pixel of one RGB crop (0..255) is the boxed object, in 0..1.

    The crop shows the box enlarged by `config.margin`, stretched to `config.crop_size`.
    """
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    small = _halve(crop.transpose(2, 0, 1).astype(jnp.float32)).transpose(1, 2, 0)
    coarse: Any = EvidenceNet(network.config).apply(network.variables, small[None])
    logits = jax.image.resize(coarse[0], crop.shape[:2], "linear")
    if method == "learned":
        evidence = jax.nn.sigmoid(jax.image.resize(coarse[0], small.shape[:2], "linear"))
        logits += SHARPNESS * (saliency(lab_from_rgb(crop), evidence) - 0.5)
    return jax.nn.sigmoid(logits)


def saliency(
    lab: Float[Array, "3 2*s 2*s"], evidence: Float[Array, "s s"]
) -> Float[Array, "2*s 2*s"]:
    """The solution for superpixels weighted by the evidence, spread over the full-size pixels."""
    lab = lab * jnp.array([LIGHTNESS, 1, 1])[:, None, None]
    found = superpixels.slic(_halve(lab), tile=TILE, compactness=COMPACTNESS)
    share = found.means(evidence)
    sureness = abs(2 * share - 1) + 0.02  # Never zero, so that the system is never singular.
    adjacent = graph.adjacency(found.labels(), len(share))
    smoothness = SMOOTHING * graph.smoothness(found.colours, adjacent, sigma=SIGMA, mu=MU)
    solution = solve(sureness * share, sureness * (1 - share), smoothness)
    return found.spread(
        jax.nn.sigmoid(SHARPNESS * (solution - 0.5)),
        lab,
        compactness=EDGE_COMPACTNESS,
        softness=SOFTNESS,
    )


def _halve(planes: Array) -> Array:
    rows = planes[:, ::2] + planes[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4
