"""The accurate tier, beside DETR followed by SAM 2.1."""

import tempfile
from functools import partial

from frames import voc_frames
from PIL import Image
from timing import Rows, interleaved, peer, ratio, row, time_each

import extract

BLOCKS, REPEATS = 3, 4


def rows() -> Rows:
    """Each path's times on one frame with three targets, and its median over ours."""
    params = extract.load_params("accurate")
    frames = voc_frames(extract.load_params())
    frame = next(one for one in frames if len(extract.detect_boxes(params, one)) == 3)
    ours = {
        "**`segment_target`**": lambda rgb: extract.segment_target(params, rgb).masks,
        "`detect_boxes`": partial(extract.detect_boxes, params),
        "`detect_shadows`": partial(extract.detect_shadows, params),
    }
    cases = {name: partial(time_each, one, [frame] * REPEATS) for name, one in ours.items()}
    with tempfile.NamedTemporaryFile(suffix=".png") as file, peer("accurate_peer.py") as ask:
        Image.fromarray(frame).save(file.name)
        cases["DETR-R50, then SAM 2.1 tiny on three boxes"] = lambda: [sum(ask(file.name))]
        seconds = interleaved(cases, BLOCKS)
    return [
        row(name, taken, ratio(taken, seconds[next(iter(ours))])) for name, taken in seconds.items()
    ]
