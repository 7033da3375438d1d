"""For each photo named on its input, prints the seconds of DETR and of SAM 2.1 on three boxes.

Only the networks are timed, at their default input sizes.
"""

import json
import sys
import time

import torch
from PIL import Image
from transformers import AutoProcessor, DetrForObjectDetection, Sam2Model

DETR, SAM = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
detr, sam = (
    DetrForObjectDetection.from_pretrained(DETR).eval(),
    Sam2Model.from_pretrained(SAM).eval(),
)
for_detr, for_sam = AutoProcessor.from_pretrained(DETR), AutoProcessor.from_pretrained(SAM)


@torch.inference_mode()
def timed(model: torch.nn.Module, **inputs: object) -> tuple[object, float]:
    """The model's outputs, and its seconds."""
    start = time.perf_counter()
    return model(**inputs), time.perf_counter() - start


for (path,) in map(json.loads, sys.stdin):
    photo = Image.open(path)
    outputs, first = timed(detr, **for_detr(photo, return_tensors="pt"))
    (found,) = for_detr.post_process_object_detection(outputs, 0, [photo.size[::-1]])
    boxes = found["boxes"][found["scores"].topk(3).indices].tolist()
    prompts = for_sam(photo, input_boxes=[boxes], return_tensors="pt")
    _, second = timed(sam, **prompts, multimask_output=False)
    print(json.dumps([first, second]), flush=True)
