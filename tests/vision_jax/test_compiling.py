import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from vision_jax import compiling
from vision_jax.network import Network

SCRIPT = """
import sys
from pathlib import Path
import numpy as np
from vision_jax import compiling, traces

@compiling.core
def scaled(_, x, factor):
    print("traced", end=" ")
    return x * factor * int(source.read_text())

traces.keep_in(Path(sys.argv[1]), [source := Path(sys.argv[2])])
print(*(scaled(None, factor)(np.float32(x)) for x, factor in [(2, 3), ([2], 3), (2, 4)]))
"""


@compiling.core
def layer(network, x):
    own = network.variables["params"]
    return x @ own["kernel"] * own["gain"] + own["bias"]


@pytest.mark.parametrize("goal", compiling.YNN_FUSIONS)
def test_xla_takes_the_options_and_one_that_it_has_dropped_is_left_out(goal, monkeypatch):
    assert compiling.options(goal)
    monkeypatch.setitem(compiling.YNN_FUSIONS, goal, ["NO_SUCH_FUSION"])
    assert compiling.options.__wrapped__(goal) == {}


def test_a_core_sees_weights_that_are_replaced_or_changed_in_place():
    leaves = {"kernel": jnp.eye(2), "gain": jnp.float32([2, 3]), "bias": jnp.float32([10, 20])}
    network, x = Network(None, {"params": leaves}), np.float32([1, 2])
    assert layer(network)(x).tolist() == [12, 26]
    leaves["gain"] += 1
    assert layer(network)(x).tolist() == [13, 28]
    leaves["bias"] = np.float32([30, 20])
    assert layer(network)(x).tolist() == [33, 28]
    leaves["bias"][0] = 0
    assert layer(network)(x).tolist() == [3, 28]


def test_a_core_gives_what_the_unfolded_network_does(params, cat):
    crops = cat[None, :128, :128]
    expected = jax.jit(Network.__call__)(params.evidence, crops)
    got = compiling.core(Network.__call__)(params.evidence)(crops)
    np.testing.assert_allclose(got, expected, atol=1e-3)


def test_a_new_process_traces_only_what_is_changed_or_damaged(tmp_path):
    def run():
        return subprocess.check_output([sys.executable, "-c", SCRIPT, tmp_path, source], text=True)

    (source := tmp_path / "source").write_text("1")
    assert run() == "traced traced traced 6.0 [6.] 8.0\n"
    damaged = next(tmp_path.glob("*.trace"))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    assert run() == "traced 6.0 [6.] 8.0\n"
    source.write_text("10")
    assert run() == "traced traced traced 60.0 [60.] 80.0\n"
