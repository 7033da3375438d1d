"""Records the reference's outputs for test_dinov2.py. Run it where transformers is installed."""

from pathlib import Path

import numpy as np
import torch
from transformers import Dinov2Model

model = Dinov2Model.from_pretrained("facebook/dinov2-small").eval()
rgb = np.random.default_rng(0).integers(256, size=(8, 12, 3), dtype=np.uint8)
rgb = rgb.repeat(7, axis=0).repeat(7, axis=1)
normalised = (rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
with torch.no_grad():
    out = model(torch.tensor(normalised).float().permute(2, 0, 1)[None], output_hidden_states=True)
    taps = torch.stack([model.layernorm(out.hidden_states[n])[0, -6:] for n in (3, 6, 9, 12)])
np.savez_compressed(
    Path(__file__).with_name("dinov2_reference.npz"), rgb=rgb, last_row=taps.numpy()
)
