"""For each line of JSON with a file and a box, replaces that photo by SAM 2.1's mask in the box.

It prints the seconds from the array to the mask, at the model's default input size.
"""

import json
import sys
import time

import numpy as np
import torch
from transformers import AutoProcessor, Sam2Model

SAM = "facebook/sam2.1-hiera-tiny"
model, processor = Sam2Model.from_pretrained(SAM).eval(), AutoProcessor.from_pretrained(SAM)

for path, box in map(json.loads, sys.stdin):
    photo, start = np.load(path), time.perf_counter()
    with torch.inference_mode():
        inputs = processor(photo, input_boxes=[[box]], return_tensors="pt")
        logits = model(**inputs, multimask_output=False).pred_masks
        mask = processor.post_process_masks(logits, inputs["original_sizes"])[0][0, 0].numpy()
    seconds = time.perf_counter() - start
    np.save(path, mask)
    print(seconds, flush=True)
