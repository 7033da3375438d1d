import numpy as np

from vision_jax import compiling


def test_an_option_that_xla_has_dropped_changes_no_result(monkeypatch):
    assert compiling._options() == compiling.OPTIONS
    monkeypatch.setattr(compiling, "OPTIONS", {"xla_cpu_no_such_option": 1})
    monkeypatch.setattr(compiling, "_options", compiling._options.__wrapped__)
    assert compiling.jit_for_latency(lambda x: x @ x)(np.float32([3, 4])) == 25
