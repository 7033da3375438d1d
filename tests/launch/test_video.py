import json
import signal
from functools import partial

import cv2
import numpy as np
import pytest

import extract
from launch import video


@pytest.fixture
def clip(cat, tmp_path):
    """Ten frames at 5 a second: the cat, and from the seventh on nothing."""
    writer = cv2.VideoWriter(
        str(tmp_path / "é.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (450, 300)
    )
    for number in range(10):
        writer.write(np.ascontiguousarray(cat[:, :450, ::-1]) * np.uint8(number < 6))
    writer.release()
    return tmp_path / "é.avi"


def written(stem):
    movie = cv2.VideoCapture(f"{stem}.overlay.mp4")
    lines = [*map(json.loads, stem.with_name(f"{stem.name}.jsonl").read_text().splitlines())]
    assert movie.get(cv2.CAP_PROP_FRAME_COUNT) == len(lines)
    return lines


def test_a_video_gives_a_video_and_a_line_for_each_frame(launch, clip, tmp_path):
    assert "10 frames" in launch(tmp_path, "predict", clip)
    lines = written(tmp_path / "out/é.avi")
    assert [[one["label"] for one in line["targets"]] for line in lines] == [["cat"]] * 6 + [[]] * 4
    assert [line["seconds"] for line in lines] == pytest.approx(np.arange(10) / 5)


def test_ctrl_c_ends_a_cameras_recording_whole(params, clip, tmp_path, monkeypatch):
    real, frames = cv2.VideoCapture, []

    def segment(photo):
        frames.append(photo)
        if len(frames) == 3:
            signal.raise_signal(signal.SIGINT)
        return extract.segment_target(params, photo)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background shell ignores it.
    with monkeypatch.context() as patch:
        patch.setattr(cv2, "VideoCapture", lambda index: real({2: str(clip)}[index]))
        with pytest.raises(KeyboardInterrupt):
            video.annotate(segment, type(clip)("2"), tmp_path / "camera", None)
    assert len(written(tmp_path / "camera")) == 3


@pytest.mark.parametrize(("share", "cause"), [(0.6, "cut short"), (0.001, "not a readable video")])
def test_a_damaged_video_is_reported(params, clip, tmp_path, share, cause):
    clip.write_bytes(clip.read_bytes()[: int(share * clip.stat().st_size)])
    with pytest.raises(extract.InputError, match=cause):
        video.annotate(partial(extract.segment_target, params), clip, tmp_path / "out", None)
