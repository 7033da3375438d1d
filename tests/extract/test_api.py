import dataclasses

import cv2
import jax
import numpy as np
import pytest
import skimage
from PIL import Image

import extract
from extract import api, pipeline
from extract.crops import CropMask
from extract.metrics import edge_iou, mask_iou
from vision_jax import weights
from vision_jax.network import Network

FLAT = np.full((120, 160, 3), 90, np.uint8)


@pytest.fixture(scope="module")
def horse():
    """A known silhouette filled with one photo, over another; its mask; its box."""
    truth = np.pad(~skimage.data.horse(), ((36, 36), (100, 100)))
    fur = cv2.resize(skimage.data.chelsea()[150:, 330:], truth.shape[::-1])
    grass = cv2.resize(skimage.data.grass(), truth.shape[::-1])[..., None] * [0.3, 0.7, 0.3]
    x, y, width, height = cv2.boundingRect(truth.astype(np.uint8))
    return np.where(truth[..., None], fur, np.uint8(grass)), truth, [x, y, x + width, y + height]


def test_the_cat_is_found_and_cut_out(params, cat):
    targets = extract.segment_target(params, cat)
    assert targets.labels == ["cat"]
    assert (targets.masks.shape, targets.masks.dtype) == ((1, 300, 451), bool)
    eyes_and_nose, backdrop = ([115, 135, 240], [170, 315, 265]), ([15, 60], [440, 440])
    assert targets.masks[0][eyes_and_nose].all()
    assert not targets.masks[0][backdrop].any()


def test_the_solver_sharpens_a_known_outline(params, horse):
    photo, truth, box = horse
    learned, evidence = (
        extract.segment_target(params, photo, boxes=[box], method=method).masks[0]
        for method in ("learned", "evidence")
    )
    assert mask_iou(learned, truth) > 0.9
    assert edge_iou(learned, truth) > edge_iou(evidence, truth) + 0.05


def test_a_mask_reaches_past_a_box_that_cuts_its_object(params, horse):
    photo, truth, (x0, y0, x1, y1) = horse
    mask = extract.segment_target(params, photo, boxes=[x0 + 25, y0, x1 - 25, y1]).masks[0]
    beyond = truth & (abs(np.arange(truth.shape[1]) - (x0 + x1) / 2) > (x1 - x0) / 2 - 25)
    assert mask[beyond].mean() > 0.3


def test_a_cast_shadow_leaves_the_mask_and_the_shaded_side_stays(params):
    y, x = np.indices((200, 200))
    ball, cast = np.hypot(x - 100, y - 100) < 45, np.hypot(x - 135, y - 130) < 42
    side = ball & (x > 105)
    photo = np.where(ball[..., None], [220, 60, 40], [200, 195, 185])
    photo = np.uint8(photo * np.where(cast & ~ball, 0.25, np.where(side, 0.6, 1))[..., None])
    dark = (cast & ~ball) | side
    without, with_ = (
        extract.segment_target(params, photo, boxes=[55, 55, 145, 145], method="paper", shadows=s)
        for s in (None, extract.Shadows(dark, np.float32(dark)))
    )
    assert without.masks[0][cast & ~ball].mean() > 0.5 > 0.2 > with_.masks[0][cast & ~ball].mean()
    assert with_.masks[0][side].mean() > 0.9


def test_arrays_pil_images_and_paths_agree(params, cat, tmp_path):
    Image.fromarray(cat).save(path := tmp_path / "cat.png")
    first, *rest = extract.segment_batch(params, [cat, Image.fromarray(cat), path, str(path)])
    for targets in rest:
        np.testing.assert_array_equal(targets.masks, first.masks)


def test_a_photo_four_times_the_size_gives_the_same_mask(params, cat):
    large = cv2.resize(cat, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    small, large = extract.segment_batch(params, [cat, large])
    assert mask_iou(large.masks[0, 2::4, 2::4], small.masks[0]) > 0.95


def test_detect_boxes_gives_segment_targets_boxes(params, cat):
    boxes, targets = extract.detect_boxes(params, cat), extract.segment_target(params, cat)
    np.testing.assert_array_equal(boxes.boxes, targets.boxes)
    more = extract.detect_boxes(params, cat, min_score=0.001)
    assert len(more) > len(boxes)
    assert (np.diff(more.scores) <= 0).all()


def test_target_keeps_only_the_named_classes(params, cat):
    assert extract.segment_target(params, cat, target=["dog", "cat"]).labels == ["cat"]
    assert len(extract.segment_target(params, cat, target="bottle")) == 0


@pytest.mark.parametrize("level", [0, 90, 255])
@pytest.mark.parametrize("shape", [(120, 160), (1, 1), (2, 3000)])
def test_a_photo_with_no_target_gives_an_empty_result(params, shape, level):
    photo = np.full((*shape, 3), level, np.uint8)
    targets = extract.segment_target(params, photo)
    assert (targets.boxes.shape, targets.masks.shape, targets.labels) == ((0, 4), (0, *shape), [])
    np.testing.assert_array_equal(extract.draw(photo, targets), photo)


@pytest.mark.parametrize("method", ["learned", "evidence"])
@pytest.mark.parametrize(
    "box",
    [
        [40, 30, 100, 90],
        [50, 50, 51, 51],
        [50, 50, 50, 50],
        [50.2, 10, 50.4, 110],
        [160, 120, 160, 120],
        [-40, -40, 30, 30],
        [-1e9, -1e9, 1e9, 1e9],
    ],
)
def test_flat_tiny_and_crossing_boxes_give_a_mask_in_the_box(params, cat, box, method):
    x0, y0, x1, y1 = np.clip(box, 0, [160, 120] * 2)
    for photo in (FLAT, cat[:120, :160]):
        rows, columns = (
            extract.segment_target(params, photo, boxes=[box], method=method).masks[0].nonzero()
        )
        assert len(rows) >= max(1, 0.2 * (x1 - x0) * (y1 - y0))
        assert (abs(columns + 0.5 - (x0 + x1) / 2) <= 0.65 * (x1 - x0) + 1).all()
        assert (abs(rows + 0.5 - (y0 + y1) / 2) <= 0.65 * (y1 - y0) + 1).all()


def test_given_boxes_keep_their_order_and_results_index_like_arrays(params, cat):
    boxes = np.array([[130, 80, 210, 150], [0, 0, 451, 300], [230, 215, 295, 265]])
    targets = extract.segment_target(params, cat, boxes=boxes)
    np.testing.assert_array_equal(targets.boxes, boxes)
    np.testing.assert_array_equal([one.masks[0] for one in targets], targets.masks)
    for index, rows in ((-1, [2]), (slice(2), [0, 1]), (np.array([True, False, True]), [0, 2])):
        np.testing.assert_array_equal(targets[index].masks, targets.masks[rows])
        np.testing.assert_array_equal(targets[index].boxes, boxes[rows])
    assert len(extract.segment_target(params, cat, boxes=[])) == 0


def test_an_accelerators_chunks_give_the_same_results(params, cat, monkeypatch):
    photos = [cat, FLAT, skimage.data.astronaut(), cat[:, ::-1]]
    expected = [extract.segment_target(params, photo) for photo in photos]
    monkeypatch.setattr(pipeline, "chunk_size", lambda: 3)
    for module in (api, pipeline):  # See `chunk_size`.
        monkeypatch.setattr(module, "in_threads", lambda function, items, *_: map(function, items))
    for got, alone in zip(extract.segment_batch(params, iter(photos)), expected, strict=True):
        assert got.labels == alone.labels
        assert mask_iou(got.masks, alone.masks) > 0.99


def test_a_batch_may_come_from_a_camera_that_reuses_its_buffer(params, cat):
    def camera():
        buffer = np.empty_like(cat)
        for frame in (cat, 0, cat, 0, 0):
            buffer[:] = frame
            yield buffer

    found = extract.segment_batch(params, camera())
    assert [one.labels for one in found] == [["cat"], [], ["cat"], [], []]


def test_a_new_photo_size_or_box_count_compiles_nothing(params, cat, caplog):
    extract.segment_target(params, cat)
    with jax.log_compiles():
        extract.segment_target(params, cat[:217, :333], min_score=0.02).masks.sum()
        extract.segment_target(params, FLAT, boxes=[[0, 0, 9, 9]] * 7)
        extract.segment_batch(extract.load_params(), [cat, FLAT], target="cat")
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(0)
        assert "Compiling" in caplog.text


def test_an_enlarged_mask_has_a_smooth_edge():
    def disc(side):
        return np.hypot(*(np.indices((side, side)) + 0.5 - side / 2)) / side

    soft = np.uint8(255 * np.clip(0.5 + 20 * (0.4 - disc(64)), 0, 1))
    _, mask = CropMask(soft, np.array([0, 0, 1024.0, 1024])).enlarged((1024, 1024))
    assert 1024 * abs(disc(1024)[mask != (disc(1024) < 0.4)] - 0.4).max() < 2


def test_draw_tints_the_mask_and_leaves_the_rest(params, horse):
    photo, truth, box = horse
    before = photo.copy()
    changed = (extract.draw(photo, extract.segment_target(params, photo, boxes=box)) != photo).any(
        -1
    )
    assert changed[truth].mean() > 0.9
    assert changed[~truth].mean() < 0.1
    np.testing.assert_array_equal(photo, before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "unicorn"}, "Unknown class 'unicorn'.*aeroplane.*tvmonitor"),
        ({"method": "magic"}, "Unknown method 'magic'.*learned, evidence"),
        ({"min_score": np.nan}, "min_score must be from 0 to 1"),
        ({"boxes": [[0, 0, 5, 5], [0, 0, np.inf, 5]]}, "Box 1.*not finite"),
        ({"boxes": [[9, 0, 5, 5]]}, "Box 0.*inverted"),
        ({"boxes": [[200, 0, 205, 5]]}, "outside the 160x120 photo"),
        ({"boxes": [[0, 0, 5]]}, r"got shape \(1, 3\)"),
        ({"boxes": [[0, 0, 5, 5], [1]]}, r"shape \(n, 4\)"),
        ({"shadows": extract.Shadows(np.zeros((2, 2), bool), np.zeros((2, 2)))}, "photo of shape"),
        ({"shadows": FLAT[..., 0]}, "result of detect_shadows"),
        ({"boxes": [[0, 0, 5, 5]], "target": "cat"}, "replaces detection"),
    ],
)
def test_bad_options_are_refused_with_the_cause(params, options, cause):
    with pytest.raises(extract.InputError, match=cause):
        extract.segment_target(params, FLAT, **options)


def test_segment_batch_refuses_a_single_photo(params):
    with pytest.raises(extract.InputError, match="list of photos"):
        extract.segment_batch(params, FLAT)


def test_later_parts_replace_earlier_ones_and_fast_fills_the_rest(params, tmp_path):
    config = dataclasses.replace(params.glance.config, min_score=0.99)
    weights.save(Network(config, params.glance.variables), path := tmp_path / "strict")
    assert extract.load_params(path).glance.config == config
    assert extract.load_params(path).evidence.config == params.evidence.config
    assert extract.load_params(path, "fast").glance.config == params.glance.config
    with pytest.raises(extract.InputError, match=r"fats: no such run.*fast"):
        extract.load_params("fats")
