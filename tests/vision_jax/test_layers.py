import flax.linen as nn
import jax
import numpy as np

from vision_jax.layers import ConvNorm


def test_the_norm_matches_flaxs_and_its_running_statistics_converge():
    x = np.random.default_rng(0).normal(3, 2, (4, 5, 6, 7)).astype(np.float32)
    layer = ConvNorm(8, relu=False)
    variables = layer.init(jax.random.key(0), x, False)
    convolved = x @ variables["params"]["kernel"][0, 0]
    expected, _ = nn.BatchNorm(False).init_with_output(jax.random.key(0), convolved)

    step = jax.jit(lambda variables: layer.apply(variables, x, True, mutable="batch_stats"))
    for _ in range(300):
        trained, stats = step(variables)
        variables |= stats

    np.testing.assert_allclose(trained, expected, atol=1e-4)
    np.testing.assert_allclose(layer.apply(variables, x, False), expected, atol=1e-3)
