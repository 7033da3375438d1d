"""Draws the README's picture: the default pipeline on three of scikit-image's photos."""

from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageOps

import extract

params = extract.load_params()
photos = skimage.data.chelsea(), skimage.data.stereo_motorcycle()[0], skimage.data.astronaut()
panes = [ImageOps.contain(Image.fromarray(photo), (1000, 300)) for photo in photos]
strip = np.hstack([extract.draw(pane, extract.segment_target(params, pane)) for pane in panes])
Image.fromarray(strip).save(Path(__file__).with_name("picture.jpg"), quality=90)
