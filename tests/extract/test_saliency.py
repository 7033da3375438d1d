import jax
import numpy as np
import pytest
import skimage
from scipy.sparse import csgraph

import extract
from extract import graph
from extract.explain import explain
from extract.masks import METHODS
from extract.metrics import mask_iou
from extract.saliency import boundary_connectivity, otsu_threshold


def disc_photo(height=150, width=200):
    disc = np.hypot(*np.ogrid[-70 : height - 70, -110 : width - 110]) < 36
    noise = np.random.default_rng(0).normal(0, 4, (height, width, 3))
    return (np.where(disc[..., None], [220, 60, 50], [70, 130, 90]) + noise).astype(np.uint8), disc


@pytest.mark.parametrize("seed", range(4))
def test_geodesics_match_scipys(seed):
    rng = np.random.default_rng(seed)
    costs, linked = np.triu(rng.normal(1, 1, (40, 40)).clip(0), 1), rng.random((40, 40)) < 0.03
    costs, linked = costs + costs.T, linked | linked.T
    edges = csgraph.csgraph_from_dense(np.where(linked, costs, np.inf), null_value=np.inf)
    expected = csgraph.dijkstra(edges)
    assert np.isinf(expected).any()
    np.testing.assert_allclose(jax.jit(graph.geodesics)(costs, linked), expected, rtol=1e-5)


def test_boundary_connectivity_is_border_length_over_root_area():
    region = np.array([0, 0, 0, 0, 1, 1])
    found = boundary_connectivity(1.0 * (region[:, None] == region), np.arange(6) < 3)
    np.testing.assert_allclose(found, [1.5] * 4 + [0] * 2)


@pytest.mark.parametrize("seed", range(3))
def test_otsus_split_is_scikit_images(seed):
    values = np.random.default_rng(seed).integers(40, size=100) ** 2
    counted = np.arange(100) < 80
    ours = jax.jit(otsu_threshold)(values / 1600, counted) * 1600
    theirs = skimage.filters.threshold_otsu(values[counted])
    np.testing.assert_array_equal(values[counted] > ours - 0.5, values[counted] > theirs)


@pytest.mark.parametrize("method", ["rbd", "sf", "gs"])
def test_a_disc_stands_out_and_a_flat_photo_does_not(method):
    photo, disc = disc_photo()
    saliency = extract.saliency_map(photo, method)
    assert 0 <= saliency.min() <= saliency.max() <= 1
    assert mask_iou(saliency > 0.3, disc) > 0.9
    for shape in ((150, 200, 3), (3, 4, 3)):
        flat = extract.saliency_map(np.full(shape, 77, np.uint8), method)
        np.testing.assert_array_equal(flat, np.zeros(shape[:2]))


def test_an_unknown_saliency_method_lists_the_known_ones(cat):
    with pytest.raises(extract.InputError, match="rbd, sf, gs"):
        extract.saliency_map(cat, "learned")


def test_the_papers_method_reaches_past_a_box_that_cuts_the_object(params):
    photo, disc = disc_photo()
    boxes = [[74, 34, 146, 106], [85, 45, 135, 95], [74, 34, 200, 150]]
    masks = extract.segment_target(params, photo, boxes=boxes, method="paper").masks
    assert min(mask_iou(mask, disc) for mask in masks) > 0.9


@pytest.mark.parametrize("box", [[20, 10, 50, 40], [0, 0, 1, 1], [0, 0, 64, 48]])
def test_on_a_flat_photo_the_papers_mask_is_the_box(params, box):
    expected = np.zeros((48, 64), bool)
    expected[box[1] : box[3], box[0] : box[2]] = True
    flat = np.full((48, 64, 3), 200, np.uint8)
    found = extract.segment_target(params, flat, boxes=box, method="paper").masks[0]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("method", METHODS)
def test_the_figure_shows_a_dark_background_weight_and_a_bright_solution_on_the_object(
    params, method
):
    photo, _ = disc_photo()
    target = extract.segment_target(params, photo, boxes=[74, 34, 146, 106], method=method)
    panels = np.hsplit(explain(params, photo, target, method)[24:-2], 7)
    middles, corners = (np.array([one[at, at].mean() for one in panels]) for at in (128, 8))
    assert middles[3] < 80 < corners[3]
    assert corners[5] < 80 < middles[5]
    assert middles[6] < corners[6] == 255
