"""From a run and a request to the loop and the region. This runs the plant's code."""

import contextlib
import hashlib
import math
from dataclasses import dataclass

import numpy as np

from lac_core.controllers.policy import Policy
from lac_core.errors import UsageError, suggest
from lac_core.evidence.certificate.certificate import Subject
from lac_core.evidence.certificate.loop import Loop
from lac_core.evidence.certificate.request import Request
from lac_core.evidence.certificate.trusted.periodic import wrapping_states
from lac_core.evidence.run_under_test import RunUnderTest
from lac_envs import Model, ModelError, State
from lac_envs.conventions import Float64
from lac_envs.modelling.autonomous import autonomous_graph
from lac_envs.modelling.program import Program
from lac_envs.modelling.trim import usual_sizes

_DRAWN_STARTS = 200
#: Raise it when a fault in trusted/ is mended, so that no older proof is built on.
_PROVER = 2


@dataclass(frozen=True)
class Problem:
    loop: Loop
    #: [low and high, state]
    region: Float64
    subject: Subject
    #: The states' usual sizes, and an episode's steps.
    sizes: Float64
    steps: int


def problem_of(tested: RunUnderTest, request: Request) -> Problem:
    policy = tested.controller
    if both := sorted(request.uncertain.keys() & request.env_kwargs.keys()):
        raise UsageError(f"{both[0]} is both uncertain and set in env_kwargs. Leave one out.")
    setup = tested.setup.changed(request.env_kwargs) if request.env_kwargs else tested.setup
    try:
        with setup.model() as model:
            if not isinstance(policy, Policy):
                raise UsageError(
                    "A proof needs a controller that is a stored network: a trained one, or LQR. "
                    "`lac audit` takes any other."
                )
            names = sorted(request.uncertain)
            for name in names:
                _check_uncertain(model, name, request.uncertain[name])
            loop = Loop(
                autonomous_graph(model, names),
                policy.network,
                np.array([state.limits for state in model.states], np.float64).T.copy(),
                np.array([request.uncertain[name] for name in names]).reshape(-1, 2).T.copy(),
                tuple(state.angle for state in model.states),
            )
            target = _target(model)
            region = _region(model, loop, request, target)
            subject = Subject(
                plant=setup.name,
                states=[state.name for state in model.states],
                units=[state.unit for state in model.states],
                limits=loop.limits.tolist(),
                target=target.tolist(),
                dt=model.dt,
                can_fail_otherwise=loop.graph.failed != 0.0,
                digest=_digest(loop, region, tested.digest),
            )
            return Problem(loop, region, subject, usual_sizes(model.states), setup.horizon)
    except ModelError as error:
        raise UsageError(f"Nothing can be proved about {setup.name}. {error}") from None


def _target(model: Model) -> Float64:
    with contextlib.suppress(ModelError):
        return model.trim().state
    return np.array([state.target or 0.0 for state in model.states])


def _check_uncertain(model: Model, name: str, ends: tuple[float, float]) -> None:
    parameters = vars(model.plant)
    if name not in parameters:
        known = f" It has {', '.join(parameters)}." if parameters else ""
        raise UsageError(
            f"The plant has no parameter {name!r:.80}.{suggest(name, parameters) or known} A "
            "parameter is an annotated attribute of the Model, such as `mass: float = 1`."
        )
    if isinstance(parameters[name], bool) or not isinstance(parameters[name], int | float):
        raise UsageError(f"{name} is {parameters[name]!r:.80}. Only one number can be uncertain.")
    try:
        # The middle finds out a whole number's parameter.
        for value in (*ends, ends[0] + (ends[1] - ends[0]) / math.pi):
            model.variant(**{name: value})
    except ValueError as error:
        raise UsageError(
            f"uncertain.{name} holds a value that the plant refuses: {error}"
        ) from None


def _region(model: Model, loop: Loop, request: Request, target: Float64) -> Float64:
    names = [state.name for state in model.states]
    for name in request.bounds.keys() - set(names):
        hint = suggest(name, names) or f" Its states are {', '.join(names)}."
        raise UsageError(f"The plant has no state {name!r:.80}.{hint}")

    def side(state: State, centre: float, wraps: bool) -> tuple[float, float]:
        if state.name in request.bounds:
            low, high = request.bounds[state.name]
            if low < state.limits[0] or high > state.limits[1]:
                raise UsageError(
                    f"region.{state.name} reaches past that state's limits, "
                    f"{list(state.limits)}, where every start has already failed. Narrow it."
                )
            return low, high
        if request.region == "starts":
            return state.start or (centre, centre)
        return (centre - math.pi, centre + math.pi) if wraps else state.limits

    sides = list(map(side, model.states, target.tolist(), wrapping_states(loop), strict=True))
    if open_ended := [n for n, ends in zip(names, sides, strict=True) if np.isinf(ends).any()]:
        raise UsageError(
            f"The region is unbounded in {' and '.join(open_ended)}. Bound it, as in "
            f"--set 'region.{open_ended[0]}=[-1,1]'."
        )
    region: Float64 = np.array(sides, np.float64).T.copy()
    if request.region == "starts":
        rng = np.random.default_rng(0)
        starts = np.array([model.draw_start(rng) for _ in range(_DRAWN_STARTS)], np.float64)
        is_outside = ((starts < region[0]) | (starts > region[1])).any(0)
        for name in np.array(names)[is_outside].tolist():
            if name not in request.bounds:
                raise UsageError(
                    f"The model draws starts of {name} outside that State's `start`. Declare the "
                    f"range there, or give it as --set 'region.{name}=[lo,hi]'."
                )
    return region


def _digest(loop: Loop, region: Float64, policy: str) -> str:
    graph = loop.graph
    given = *graph.state, *graph.parameters, *graph.action
    program = Program.of(given, [*graph.next_state, *graph.observation, graph.failed])
    boxes = [box.tolist() for box in (loop.limits, loop.uncertain, region)]
    whole = program.listing, program.constants, boxes, loop.angles, policy, _PROVER
    return hashlib.sha256(repr(whole).encode()).hexdigest()
