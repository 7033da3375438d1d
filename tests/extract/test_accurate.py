import jax
import numpy as np
import pytest
import skimage.data

import extract
from extract.metrics import mask_iou
from vision_jax.augment import dimmed


@pytest.fixture(scope="module")
def accurate():
    return extract.load_params("accurate")


def test_the_three_heads_share_one_trunk(accurate):
    parts = (accurate.glance, accurate.evidence, accurate.shadow)
    assert len({id(jax.tree.leaves(part.trunk)[0]) for part in parts}) == 1


def test_both_tiers_cut_out_the_same_cat(params, accurate, cat):
    fast, ours = (extract.segment_target(tier, cat) for tier in (params, accurate))
    assert ours.labels == ["cat"]
    assert mask_iou(ours.masks[0], fast.masks[0]) > 0.7


@pytest.mark.parametrize("tier", ["params", "accurate"])
def test_a_shadow_is_found_in_full_and_in_dim_light(request, tier):
    params = request.getfixturevalue(tier)
    shadow = ~skimage.data.horse()
    ground = skimage.data.gravel()[:328, :400, None] * np.array([0.5, 0.47, 0.4]) + 100
    photo = (ground * np.where(shadow[..., None], [0.35, 0.38, 0.47], 1)).astype(np.uint8)
    for lit in (photo, dimmed(np.random.default_rng(0), photo, 0.25, 5)):
        assert mask_iou(extract.detect_shadows(params, lit).mask, shadow) > 0.8
