import json

import cv2
import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

import extract
from extract.crops import CropMask
from extract.depth import checked_depth
from extract.grasps import find_grasps
from extract.scene import Scene
from launch import outputs

SHAPE = (240, 320)
Y, X = np.indices(SHAPE) + 0.5
CAMERA = np.array([[400, 0, 150], [0, 380, 125], [0, 0, 1.0]])
RAYS = np.dstack([X - 0.5, Y - 0.5, np.ones(SHAPE)]) @ np.linalg.inv(CAMERA).T


def bar(x, y, length, width, degrees=0):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    along, across = (X - x) * cos + (Y - y) * sin, (Y - y) * cos - (X - x) * sin
    return (abs(along) < length / 2) & (abs(across) < width / 2)


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


def grasps(*masks, depth=None, scale=None):
    depth = None if depth is None else checked_depth(depth, CAMERA, scale, SHAPE)
    return find_grasps([(np.s_[0:999, 0:999], mask) for mask in masks], depth)


@pytest.mark.parametrize(("degrees", "length"), [(0, 120), (30, 120), (90, 120), (-50, 230)])
def test_a_bar_is_held_across_its_middle(degrees, length):
    (grasp,) = grasps(bar(160, 120, length, 30, degrees))
    np.testing.assert_allclose(grasp.point, [160, 120], atol=4)
    assert abs(np.cos(grasp.angle - np.radians(degrees))) < 0.1
    assert (grasp.width, grasp.clearance) == (pytest.approx(30, abs=2), np.inf)


def test_a_ring_is_held_by_its_wall_and_not_in_its_hole():
    ring = disc(160, 120, 70) & ~disc(160, 120, 45)
    (grasp,) = grasps(ring)
    assert np.hypot(*(grasp.point - [160, 120])) == pytest.approx(57.5, abs=1.5)
    assert grasp.width == pytest.approx(25, abs=2)


def test_fingers_turn_away_from_neighbours_and_say_when_they_cannot():
    middle = disc(160, 120, 30)
    row = grasps(middle, disc(100, 120, 30), disc(220, 120, 30))
    assert abs(np.sin(row[0].angle)) > 0.5
    assert row[0].clearance > 0
    assert grasps(middle, disc(160, 120, 80) & ~middle)[0].clearance < 0


@pytest.mark.parametrize("seed", range(6))
def test_depth_and_clearance_agree_with_scipys_distances(seed):
    rng, owners = np.random.default_rng(seed), np.zeros(SHAPE, int)
    for number in range(1, 7):
        owners[bar(*rng.uniform([70, 70, 30, 15, 0], [250, 170, 80, 40, 180]))] = number
    masks = [owners == number for number in np.unique(owners)[1:]]
    for mask, grasp in zip(masks, grasps(*masks), strict=True):
        inward, (x, y) = distance_transform_edt(mask), grasp.point.astype(int)
        assert inward[y, x] >= max(inward.max() - 0.5, 1)
        x, y = grasp.fingers.astype(int).T
        free = distance_transform_edt(mask | (owners == 0))[y, x].min()
        if free > 0:
            assert grasp.clearance == pytest.approx(free - 0.5 - grasp.finger_radius, abs=1)
        else:
            assert grasp.clearance < 0


def test_an_empty_mask_has_no_grasp_and_one_pixel_has_one():
    empty, speck = grasps(disc(0, 0, 0), disc(10.5, 20.5, 0.5))
    assert empty is None
    assert speck.point.tolist() == [10.5, 20.5]


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_a_tilted_plate_with_holes_gives_its_true_place_normal_and_width(hole):
    centre, normal = np.array([0.03, -0.02, 0.6]), np.array([0.5, 0, -np.sqrt(0.75)])
    depth = centre @ normal / (RAYS @ normal)
    offsets = RAYS * depth[..., None] - centre
    plate = (abs(offsets @ np.cross([0, 1, 0], normal)) < 0.03) & (abs(offsets[..., 1]) < 0.09)
    rng = np.random.default_rng(0)
    depth = np.where(plate, depth, 0.9) + rng.normal(0, 0.001, SHAPE)
    depth[rng.random(SHAPE) < 0.03] = 0.9
    depth[(rng.random(SHAPE) < 0.3) | disc(170, 112, 8)] = hole
    (grasp,) = grasps(plate, depth=depth)
    assert abs((grasp.position - centre) @ normal) < 0.001
    np.testing.assert_allclose((CAMERA @ grasp.position)[:2] / grasp.position[2], grasp.point - 0.5)
    assert grasp.normal @ normal > np.cos(np.radians(3))
    assert grasp.width_metres == pytest.approx(0.06, rel=0.05)


def test_a_ball_in_millimetres_gives_its_top_and_its_diameter():
    centre, radius = np.array([-0.05, 0.04, 0.5]), 0.04
    a, b = (RAYS**2).sum(-1), RAYS @ centre
    root = b**2 - a * (centre @ centre - radius**2)
    depth = np.where(root > 0, (b - np.sqrt(abs(root))) / a, 0.6)
    (grasp,) = grasps(root > 0, depth=np.rint(1000 * depth).astype(np.uint16), scale=0.001)
    assert np.linalg.norm(grasp.position - centre) == pytest.approx(radius, abs=0.001)
    assert grasp.normal @ (grasp.position - centre) / radius > 0.97
    assert grasp.width_metres == pytest.approx(2 * radius, rel=0.07)  # Its rim is unseen.


def test_a_target_with_no_depth_keeps_its_grasp_in_pixels():
    (grasp,) = grasps(disc(160, 120, 30), depth=np.where(disc(160, 120, 31), 0, 0.7))
    assert (grasp.position, grasp.normal, grasp.width_metres) == (None, None, None)


def test_depth_reaches_the_grasps_though_the_camera_reuses_its_buffer(params, cat):
    depth = np.full(cat.shape[:2], 0.8, np.float32)
    targets = extract.segment_target(params, cat, depth=depth, intrinsics=CAMERA)
    depth[:] = 5
    (grasp,) = targets.grasps
    np.testing.assert_allclose([grasp.position[2], *grasp.normal], [0.8, 0, 0, -1], atol=1e-5)
    record = json.loads(json.dumps(outputs.summary(targets), allow_nan=False))
    assert record["targets"][0]["grasp"]["point"] == grasp.point.tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"depth": np.ones(SHAPE, np.uint16)}, "needs depth_scale"),
        ({"depth": np.full(SHAPE, 700.0)}, "For millimetres"),
        ({"depth": np.ones((120, 160))}, "aligned to the photo"),
        ({"intrinsics": CAMERA.T}, "3x3 matrix"),
        ({"intrinsics": None}, "go together"),
    ],
)
def test_unusable_depth_is_refused_with_the_cause(params, options, cause):
    options = {"depth": np.ones(SHAPE), "intrinsics": CAMERA} | options
    with pytest.raises(extract.InputError, match=cause):
        extract.segment_target(params, np.zeros(SHAPE), boxes=[[0, 0, 9, 9]], **options)


def test_a_contested_pixel_goes_to_the_nearer_the_smaller_or_the_surer_target():
    def soft(x, y, radius):
        plane = np.clip(0.5 + (radius - np.hypot(X - x, Y - y)) / 20, 0, 1)
        square = cv2.resize(np.uint8(255 * plane), (256, 256))
        return CropMask(square, np.array([0, 0, 320.0, 240]))

    crops = [soft(100, 120, 64), soft(220, 120, 64), soft(80, 120, 15), soft(220, 120, 60)]
    scene = Scene(crops, SHAPE, np.array([0.9, 0.9, 0.6, 0.2]))
    left, right, small, repeat = (scene.mask(row)[1] for row in range(4))
    assert np.sum([left, right, small, repeat], axis=0).max() == 1
    assert (left[120, 158], right[120, 161], small[120, 80]) == (True, True, True)
    assert not repeat.any()


def test_no_pixel_belongs_to_two_detected_targets_however_they_are_taken(params, cat):
    targets = extract.segment_target(params, cat, min_score=0.001)
    assert len(targets) > 2
    assert targets.masks.sum(0).max() == 1
    np.testing.assert_array_equal([one.masks[0] for one in targets], targets.masks)
    assert targets[1].grasps[0] is targets.grasps[1]
