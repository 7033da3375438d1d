from pathlib import Path

import jax
import numpy as np
from flax.traverse_util import unflatten_dict

from vision_jax.mobilenet import MobileNet, pretrained_trunk


def test_every_level_matches_timm_on_the_hubs_weights():
    reference = np.load(Path(__file__).with_name("mobilenet_reference.npz"))
    rgb = reference["rgb"][None]
    shapes = jax.eval_shape(lambda: MobileNet().init(jax.random.key(0), rgb, False))
    loaded = unflatten_dict(pretrained_trunk({kind: {"trunk": x} for kind, x in shapes.items()}))
    variables = {kind: tree["trunk"] for kind, tree in loaded.items()}

    maps = jax.jit(lambda v: MobileNet().apply(v, rgb, False))(variables)

    assert len(maps) == 6
    for level, features in enumerate(maps):
        np.testing.assert_allclose(features[0, -1], reference[f"level_{level}"], atol=1e-3)
