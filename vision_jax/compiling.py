"""How networks are compiled: XLA's options on a CPU, and calls that cost little to make."""

from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

import jax

from vision_jax import traces
from vision_jax.network import Network
from vision_jax.packing import Layout, packed

# What YNNPACK runs. It wakes its threads for every layer, which costs a small one more than they
# give. In training its sums are ten times as fast as XLA's, and its kernel gradients are slower.
YNN_FUSIONS = {"latency": (), "throughput": ("REDUCE", "INDIVIDUAL_DOT")}


@cache  # On the first call, since an import must start no backend.
def options(goal: str) -> dict[str, Any]:
    """They change only the speed, so a later XLA that has dropped one is run without them."""
    fusions = ",".join(f"LIBRARY_FUSION_TYPE_{name}" for name in YNN_FUSIONS[goal])
    wanted = {"xla_cpu_experimental_ynn_fusion_type": fusions, "xla_cpu_prefer_vector_width": 512}
    try:
        jax.jit(lambda: None, compiler_options=wanted).lower().compile()
    except (jax.errors.JaxRuntimeError, ValueError):
        return {}
    return wanted


def core(function: Callable[..., Any]) -> Callable[..., Callable[[Any], Any]]:
    """`jax.jit` for a `function(network, inputs, *static)` that the host calls on few images.

    It is called as `core(network, *static)(inputs)`, and not from inside another `jit`. Its outputs
    may hold no named tuple.
    """

    def traced(layout: Layout, static: tuple[Hashable, ...], *arrays: Any) -> Any:
        def run(weights: Any, inputs: Any) -> Any:
            return function(layout.unpacked(weights), inputs, *static)

        return traces.call(run, f"{function.__name__} {static} {layout}", *arrays)

    traced.__name__ = function.__name__  # For logs and profiles.

    @cache
    def jitted(goal: str) -> Callable[..., Any]:
        return jax.jit(traced, static_argnums=(0, 1), compiler_options=options(goal))

    def bound(network: Network[Any] | None, *static: Hashable) -> Callable[[Any], Any]:
        layout, weights = packed(network)
        large_layers = network is not None and network.trunk
        return partial(jitted("throughput" if large_layers else "latency"), layout, static, weights)

    return bound
