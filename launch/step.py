"""One step of training, as a pure function of the state and a batch."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from launch.config import Config
from launch.tasks.base import Task, Tree


class State(NamedTuple):
    """All that a checkpoint holds. The order of the data and the keys follow from `step`."""

    step: Array
    variables: Tree
    average: Tree
    optimiser: optax.OptState
    best: Array


def initial_state(config: Config, variables: Tree) -> State:
    """Before the first step."""
    moments = optimiser(config).init(variables["params"])
    return State(jnp.int32(0), variables, variables, moments, jnp.float32(-jnp.inf))


def schedule(config: Config) -> optax.Schedule:
    """A linear warm-up, then a cosine down to 2% of the peak."""
    peak = config.learning_rate
    return optax.warmup_cosine_decay_schedule(
        peak / 50, peak, int(config.warmup * config.steps), config.steps, peak / 50
    )


def optimiser(config: Config) -> optax.GradientTransformation:
    """AdamW on clipped gradients, with a lower rate for the pretrained trunk."""

    def kernels(params: Tree) -> Tree:
        return jax.tree.map(lambda leaf: leaf.ndim > 1, params)

    def trunk(params: Tree) -> Tree:
        return {name: name == "trunk" for name in params}

    return optax.chain(
        optax.clip_by_global_norm(config.clip_norm) if config.clip_norm else optax.identity(),
        optax.adamw(
            schedule(config), b2=config.beta2, weight_decay=config.weight_decay, mask=kernels
        ),
        optax.masked(optax.scale(config.trunk_rate), trunk),
    )


def compute_type(config: Config) -> str:
    """That of the convolutions. bfloat16 is slower than float32 on a CPU."""
    automatic = "float32" if jax.default_backend() == "cpu" else "bfloat16"
    return automatic if config.dtype == "auto" else config.dtype


def train_step(task: Task, config: Config, state: State, batch: Tree) -> tuple[State, Tree]:
    """One update, and the terms of its loss."""
    key = jax.random.fold_in(jax.random.key(config.seed), state.step)

    def total(params: Tree) -> tuple[Array, tuple[Tree, Tree]]:
        # A convolution computes in its kernel's type. Norms, outputs and the loss stay float32.
        params = jax.tree.map(
            lambda x: x.astype(compute_type(config)) if x.ndim == 4 else x, params
        )
        terms, stats = task.loss({**state.variables, "params": params}, batch, key)
        loss = jnp.stack(list(terms.values())).sum()
        return loss, ({"total": loss, **terms}, stats)

    params = state.variables["params"]
    grads, (terms, stats) = jax.grad(total, has_aux=True)(params)
    updates, moments = optimiser(config).update(grads, state.optimiser, params)
    # A frozen layer has no gradient, and weight decay alone would wear it away.
    updates = jax.tree.map(lambda update, grad: update * (jnp.sum(grad**2) > 0), updates, grads)
    variables = {"params": optax.apply_updates(params, updates), **stats}
    rate = jnp.maximum(1 / config.average_over, 9 / (9 + state.step))  # Forgets the start quickly.
    average = optax.incremental_update(variables, state.average, rate)
    return State(state.step + 1, variables, average, moments, state.best), terms
