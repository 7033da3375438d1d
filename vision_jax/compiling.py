"""`jax.jit`, with the options that suit a network on one image."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax

# On a CPU, YNNPACK wakes its threads for every layer, which costs a small one more than they give.
# Training keeps it, for its far faster sums.
OPTIONS = {"xla_cpu_experimental_ynn_fusion_type": "", "xla_cpu_prefer_vector_width": 512}


def jit_for_latency(function: Callable[..., Any], static: str | None = None) -> Callable[..., Any]:
    """It cannot be called from inside another `jit`. `static` names a static argument."""

    @cache  # On the first call, since an import must start no backend.
    def jitted() -> Callable[..., Any]:
        return jax.jit(function, static_argnames=static, compiler_options=_options())

    return wraps(function)(lambda *args: jitted()(*args))


@cache
def _options() -> dict[str, Any]:
    """They change only the speed, so a later XLA that has dropped one is run without them."""
    try:
        jax.jit(lambda: None, compiler_options=OPTIONS).lower().compile()
    except jax.errors.JaxRuntimeError:
        return {}
    return OPTIONS
