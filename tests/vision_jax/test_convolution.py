import jax
import numpy as np
import pytest

from vision_jax.convolution import convolve, convolve_transposed


@pytest.mark.parametrize(("depthwise", "inputs"), [(False, 3), (False, 4), (True, 4)])
@pytest.mark.parametrize(("size", "stride"), [(1, 1), (3, 1), (3, 2), (5, 2)])
def test_values_and_gradients_match_lax(size, stride, depthwise, inputs):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 7 + size // 5, 10, inputs)).astype(np.float32)
    channels = (1, inputs) if depthwise else (inputs, 6)
    kernel = rng.normal(size=(size, size, *channels)).astype(np.float32)

    def ours(x, kernel):
        return convolve(x, kernel, stride=stride, depthwise=depthwise)

    def reference(x, kernel):
        return jax.lax.conv_general_dilated(
            x,
            kernel,
            (stride, stride),
            [(size // 2, size // 2)] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
            feature_group_count=4 if depthwise else 1,
        )

    def outcome(function):
        y, pull_back = jax.vjp(function, x, kernel)
        return y, *pull_back(jax.numpy.cos(np.arange(y.size)).reshape(y.shape))

    for got, expected in zip(*jax.jit(lambda: (outcome(ours), outcome(reference)))(), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4)


def test_the_transposed_convolution_matches_xlas():
    rng = np.random.default_rng(0)
    x, kernel = rng.random((2, 3, 5, 4), np.float32), rng.random((3, 3, 4, 6), np.float32)
    expected = jax.lax.conv_transpose(x, kernel, (2, 2), "SAME")
    np.testing.assert_allclose(jax.jit(convolve_transposed)(x, kernel), expected, rtol=1e-5)
