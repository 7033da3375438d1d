import dataclasses

import jax
import numpy as np
import pytest

from cpnet_jax.model import Contracting, CPNet, CPNetConfig, Expanding
from vision_jax.errors import InputError

KEY = jax.random.key(0, impl="rbg")


def shapes_of(config, size=192):
    rgb = np.zeros((1, size, size, 3), np.uint8)
    return jax.eval_shape(CPNet(config).init_with_output, KEY, rgb)


def with_silent_convolutions(block, *inputs):
    """The block's output when its convolutions give zero and its norms change nothing."""
    shapes = jax.eval_shape(lambda: block.init(KEY, *inputs, False))
    variables = jax.tree.map_with_path(
        lambda path, leaf: np.full(leaf.shape, path[-1].key in ("scale", "std"), np.float32), shapes
    )
    return jax.jit(lambda v: block.apply(v, *inputs, False))(variables)


def test_parameter_counts_match_a_count_by_hand():
    def conv(inputs, outputs):  # Kernel, bias, and the norm's scale and bias.
        return 9 * inputs * outputs + 3 * outputs

    down, up = [32, 64, 128, 256, 512, 1024], [512, 256, 128, 64, 32]
    plain = conv(3, 16) + conv(1024, 512) + (9 * 32 + 1)
    plain += sum(conv(c // 2, c) + conv(c, c) for c in down)
    plain += sum(9 * min(2 * c, 512) * c + c + conv(2 * c, c) + conv(c, c) for c in up)
    counts = [
        sum(leaf.size for leaf in jax.tree.leaves(shapes_of(CPNetConfig(unet=unet))[1]["params"]))
        for unet in (True, False)
    ]
    assert counts == [plain, plain + 2 * sum(down + up)] == [36_963_681, 36_969_697]


@pytest.mark.parametrize("size", CPNetConfig().scales)
def test_each_of_the_papers_scales_gives_a_map_of_its_own_size(size):
    assert shapes_of(CPNetConfig(), size)[0].shape == (1, size, size)


def test_a_contracting_block_adds_its_input_twice_over():
    x = np.random.default_rng(0).normal(size=(1, 4, 4, 3)).astype(np.float32)
    expected = np.maximum(np.concatenate([x, x], -1), 0)
    np.testing.assert_allclose(with_silent_convolutions(Contracting(), x), expected)
    assert not with_silent_convolutions(Contracting(summed=False), x).any()


def test_an_expanding_block_adds_its_skip():
    x, skip = np.ones((1, 2, 2, 6), np.float32), np.random.default_rng(0).random((1, 4, 4, 3))
    np.testing.assert_allclose(with_silent_convolutions(Expanding(), x, skip), skip, rtol=1e-6)
    assert not with_silent_convolutions(Expanding(summed=False), x, skip).any()


def test_dropout_acts_in_training_alone():
    model = CPNet(CPNetConfig(size=8, scales=(8,), width=2, blocks=1))
    rgb = np.random.default_rng(0).integers(256, size=(2, 8, 8, 3))
    variables = jax.jit(model.init)(KEY, rgb)

    @jax.jit
    def both(key):
        run = lambda train: model.apply(variables, rgb, train, rngs=key, mutable="batch_stats")  # noqa: E731
        return run(True)[0], run(False)[0]

    first, second = ({"dropout": jax.random.key(seed)} for seed in (1, 2))
    assert list(map(np.array_equal, both(first), both(second))) == [False, True]


@pytest.mark.parametrize("change", [{"scales": (200,)}, {"scales": ()}, {"merge": "and"}])
def test_a_config_that_cannot_run_is_refused(change):
    with pytest.raises(InputError):
        dataclasses.replace(CPNetConfig(), **change)
