"""A model's equations as a proof needs them: without time or noise, and with open parameters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lac_envs.modelling.equations import Equations
from lac_envs.modelling.errors import ModelError
from lac_envs.modelling.graph import Node, Term, in_order, symbols
from lac_envs.modelling.tracing import trace


class AutonomousGraph(NamedTuple):
    state: tuple[Node, ...]
    parameters: tuple[Node, ...]
    #: As the controller gives it. The graph clips it.
    action: tuple[Node, ...]
    next_state: tuple[Term, ...]
    #: Of `state`.
    observation: tuple[Term, ...]
    #: 1 if the step fails by `failed` or `max_cost`, and else 0. The states' limits are apart.
    failed: Term


def autonomous_graph(model: Any, parameters: Sequence[str] = ()) -> AutonomousGraph:
    """Raises `ModelError`, with what to change, if the model has no such graph."""
    nominal: Equations = model._equations
    name, n = nominal.name, len(nominal.states)
    if nominal.tracks:
        raise ModelError(
            f"{name} follows a moving reference, so it has no equilibrium. A proof needs a fixed "
            "target: give each State a `target`, in place of reference(t)."
        )
    if nominal.noise.any():
        raise ModelError(
            f"{name} has noise, under which no state converges. A proof needs the plant without "
            "it: make `noise` a parameter, and set that to 0 with --set env_kwargs.NAME=0."
        )
    if parameters and model._declares("__init__"):
        raise ModelError(
            f"{name} has an __init__ of its own, which may work out anything from {parameters[0]}. "
            "Declare the parameters as annotated attributes, and what follows from them as "
            "properties."
        )
    model.graph()
    inputs = symbols(n + len(parameters) + len(nominal.inputs) + 1)
    first_action = n + len(parameters)

    def formula(subject: Any, column: Any) -> list[Any]:
        equations = nominal.on(subject)
        if parameters:
            subject._forget(keep=())
            vars(subject).update(zip(parameters, column[n:first_action], strict=True))
            equations = subject._equations
        x, action, t = column[:n], column[first_action:-1], column[-1]
        u = np.minimum(np.maximum(action, equations.action_low), equations.action_high)
        after = equations.advance(x, u, t, np.zeros(n))
        cost = equations.cost(after, u, t) if "max_cost" in equations.own else 0.0
        failed = np.where(np.any(equations.other_failures(after, cost, t)), 1.0, 0.0)
        return [*after, *equations.observe(x, t), failed]

    # A model that has been stepped may keep what it has worked out from the nominal values.
    unused = type(model)(**vars(model.plant)) if parameters else model
    try:
        outputs = trace(formula, unused, inputs)
    except ModelError:
        if not parameters:
            raise
        raise ModelError(
            f"{name} needs a plain number for {' or '.join(parameters)}. An uncertain parameter "
            "may enter the equations, but no `if`, limit, weight, trim or dt."
        ) from None
    if inputs[-1] in in_order(outputs):
        raise ModelError(
            f"{name}'s equations depend on the time t. A proof needs the same step at all times."
        )
    return AutonomousGraph(
        state=inputs[:n],
        parameters=inputs[n:first_action],
        action=inputs[first_action:-1],
        next_state=tuple(outputs[:n]),
        observation=tuple(outputs[n:-1]),
        failed=outputs[-1],
    )
