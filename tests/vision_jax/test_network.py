import numpy as np
import pytest

from glance_jax.model import GlanceConfig
from vision_jax.errors import InputError
from vision_jax.network import Network, blended


def network(classes, **leaves):
    params = {name: np.float32(leaf) for name, leaf in leaves.items()}
    return Network(GlanceConfig(classes), {"params": params})


def test_a_blend_is_the_weighted_mean_and_keeps_the_layers_that_were_added():
    result = blended(network(("a",), w=[4, 8], new=[3]), network(("a",), w=[0, 4]), 0.25)
    np.testing.assert_equal(result.variables, {"params": {"w": [3, 7], "new": [3]}})


@pytest.mark.parametrize("start", [network(("b",), w=[0, 4]), network(("a",), w=[0])])
def test_other_classes_or_shapes_are_not_blended(start):
    with pytest.raises(InputError, match="same layers and classes"):
        blended(network(("a",), w=[4, 8]), start, 0.5)
