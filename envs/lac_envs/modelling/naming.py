"""A name and a unit for every entry of a model's observation."""

from typing import Any

import numpy as np

from lac_envs.modelling.equations import Equations
from lac_envs.modelling.errors import ModelError, TraceError
from lac_envs.modelling.graph import Node, Term, symbols
from lac_envs.modelling.signals import Observation, State
from lac_envs.modelling.tracing import trace


@np.errstate(all="ignore")
def name_observations(equations: Equations) -> tuple[Observation, ...]:
    count = len(equations.observe(equations.sample[0], 0.0))
    if "observations" in equations.own:
        declared = equations.declared("observations", Observation)
        if len(declared) != count:
            raise ModelError(
                f"{equations.name} declares {len(declared)} observations, and observes {count} "
                "values. Declare one Observation for each."
            )
        return declared
    if "observe" in equations.own:
        return _recognised(equations, count)
    by_name = {state.name: state for state in equations.states}
    entries = [entry for state in equations.states for entry in _seen(state, state.name)]
    for name in equations.references(0.0):
        entries += _seen(by_name.get(name, State(name)), f"{name} reference")
    return tuple(entries)


def _seen(state: State, name: str) -> list[Observation]:
    if state.angle:
        return [Observation(f"{part} {name}", limits=(-1, 1)) for part in ("cos", "sin")]
    return [Observation(name, state.unit)]


def _recognised(equations: Equations, count: int) -> tuple[Observation, ...]:
    """A state, its cosine and its sine are known by sight. Anything else gets a number."""

    def observe(model: Any, values: Any) -> Any:
        return equations.on(model).observe(values[:-1], values[-1])

    inputs = symbols(len(equations.states) + 1)
    states: dict[Term, State] = dict(zip(inputs[:-1], equations.states, strict=True))
    entries = [Observation(f"observation {index}") for index in range(count)]
    try:
        terms = trace(observe, equations.model, inputs)
    except TraceError:
        return tuple(entries)
    for index, term in enumerate(terms):
        if term in states:
            entries[index] = Observation(states[term].name, states[term].unit)
        elif isinstance(term, Node) and term.operation in ("cos", "sin"):
            state = states.get(term.arguments[0])
            if state is not None:
                entries[index] = Observation(f"{term.operation} {state.name}", limits=(-1, 1))
    return tuple(entries)
