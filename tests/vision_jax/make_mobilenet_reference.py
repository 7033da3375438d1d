"""Records timm's outputs for test_mobilenet.py. Run it where torch and timm are installed."""

from pathlib import Path

import numpy as np
import timm
import torch

model = timm.create_model("mobilenetv4_conv_small.e2400_r224_in1k", pretrained=True).eval()
rgb = np.random.default_rng(0).integers(256, size=(16, 24, 3), dtype=np.uint8)
rgb = rgb.repeat(4, axis=0).repeat(4, axis=1)
normalised = (rgb / 255 - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
with torch.no_grad():
    maps = [model.bn1(model.conv_stem(torch.tensor(normalised).float().permute(2, 0, 1)[None]))]
    for stage in model.blocks:
        maps.append(stage(maps[-1]))
last_rows = {f"level_{i}": x[0, :, -1].T.numpy() for i, x in enumerate(maps)}
np.savez_compressed(Path(__file__).with_name("mobilenet_reference.npz"), rgb=rgb, **last_rows)
