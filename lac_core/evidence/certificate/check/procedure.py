"""The whole check: all that is cheap, and then as many leaves as there is time for."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import closing
from fractions import Fraction
from itertools import islice, repeat, zip_longest
from typing import Any, NamedTuple

import numpy as np
from flint import ctx

from lac_core.errors import RunError
from lac_core.evidence.certificate.check import cover
from lac_core.evidence.certificate.check.contraction import contraction_problems
from lac_core.evidence.certificate.check.curves import Undefined
from lac_core.evidence.certificate.check.flow import Box
from lac_core.evidence.certificate.check.leaves import Goal, Verdict, fails, metric_at, reprove
from lac_core.evidence.certificate.check.step import Step, Tape, tape_of
from lac_core.evidence.certificate.check.turns import repeats
from lac_core.evidence.certificate.loop import Loop
from lac_core.evidence.certificate.proof import Contraction, Proof, Recurrence
from lac_core.evidence.certificate.tree import PROVED
from lac_core.plants.probe import SINGLE_THREADED

#: Bits, for the leaves and for all else.
_QUICK, _PRECISE = 64, 256
_MOST_PROBLEMS = 10
#: Work that ends sooner is not worth starting processes for.
_ALONE_SECONDS = 1.0

#: The index of its tree, and its box.
Leaf = tuple[int, Box]


class Checked(NamedTuple):
    #: What could not be confirmed, and where. Empty if all that was tried holds.
    problems: list[str]
    #: The proved leaves of all trees.
    boxes: int
    #: How many of them were proved again.
    checked: int


def check_proof(
    loop: Loop,
    proof: Proof,
    *,
    seconds: float,
    boxes: int | None = None,
    jobs: int = 1,
    seed: int | None = None,
    report: Callable[[int, int], None] = lambda checked, boxes: None,
) -> Checked:
    """`seconds` and `boxes` limit the work on leaves. `report` gets `checked`, and the total."""
    if problems := list(cover.form_problems(loop, proof)):
        return Checked(problems, 0, 0)
    names, trees = zip(*cover.named_trees(proof), strict=True)
    total = sum(int(np.count_nonzero(tree.codes == PROVED)) for tree in trees)
    tape, problems = tape_of(loop), list(cover.cover_problems(loop, proof))
    for state in np.flatnonzero(proof.wraps).tolist():
        if np.isfinite(loop.limits[:, state]).any() or not repeats(tape, state):
            problems.append(f"The loop is not shown to repeat every 2π in state {state + 1}.")
    try:
        with ctx.workprec(_PRECISE):
            step = Step(tape)
            goals = _goals(step, loop, proof)
            if isinstance(proof.core, Contraction) and not loop.graph.parameters:
                problems += contraction_problems(step, proof.core, loop.limits)
            problems += _witness_problems(step, goals[-1], proof)
    except Undefined:
        problems.append("The network or the core has numbers that cannot be worked with.")
    # The leaves rest on all of the above.
    if problems:
        return Checked(problems, total, 0)

    # The trees take turns, so that a small zone is not lost beside a large region.
    random, checked = np.random.default_rng(seed), 0
    each = [zip(repeat(i), cover.proved_leaves(tree, random)) for i, tree in enumerate(trees)]
    leaves = islice((leaf for turn in zip_longest(*each) for leaf in turn if leaf), boxes)
    with closing(_verdicts(tape, goals, leaves, time.monotonic() + seconds, jobs)) as verdicts:
        for (index, box), verdict in verdicts:
            if verdict is Verdict.PROVED:
                checked += 1
                report(checked, total)
            elif verdict is not Verdict.CUT_SHORT:
                where = " × ".join(f"[{float(low):.6g}, {float(high):.6g}]" for low, high in box)
                problems.append(f"The leaf {where} of {names[index]} {verdict.value}.")
                if len(problems) == _MOST_PROBLEMS:
                    break
    return Checked(problems, total, checked)


def _goals(step: Step, loop: Loop, proof: Proof) -> list[Goal]:
    """One for each of `named_trees`."""
    core = proof.core
    chain = [core.home if core else proof.region.box, *(zone.box for zone in proof.zones)]
    metric = metric_at(step, chain[0], loop.uncertain)
    span = np.ptp(np.vstack([*chain, proof.region.box]), axis=0)
    too_large = float(10 * np.linalg.norm(metric, axis=0) @ span)
    wraps = tuple(map(bool, proof.wraps))
    goal = Goal([], loop.limits, wraps, False, int(proof.steps), loop.uncertain, metric, too_large)
    goals = [goal._replace(landings=chain[: index + 1]) for index in range(len(chain))]
    if isinstance(core, Recurrence):
        both = np.maximum(core.ball[0], loop.limits[0]), np.minimum(core.ball[1], loop.limits[1])
        back = goals[0]._replace(limits=np.array(both), wraps=(False,) * loop.states)
        goals.insert(0, back._replace(needs_a_step=True))
    return goals


def _witness_problems(step: Step, goal: Goal, proof: Proof) -> Iterator[str]:
    if proof.witness is None:
        return
    if not cover.holds(
        np.hstack([proof.region.box, goal.uncertain]), np.array([proof.witness] * 2)
    ):
        yield "The witness is outside the region, or the parameters' intervals."
    elif not fails(step, goal, [Fraction(x) for x in proof.witness.tolist()], math.inf):
        yield f"The witness is not shown to fail within {proof.steps} steps."


def _verdicts(
    tape: Tape, goals: list[Goal], leaves: Iterator[Leaf], deadline: float, jobs: int
) -> Generator[tuple[Leaf, Verdict]]:
    verdict_of, started = _Checker(tape, goals, deadline), time.monotonic()
    for leaf in leaves:
        if time.monotonic() >= deadline:
            return
        yield verdict_of(leaf)
        if jobs > 1 and started + _ALONE_SECONDS <= time.monotonic() < deadline:
            yield from _in_parallel(tape, goals, leaves, deadline, jobs)
            return


class _Checker:
    def __init__(self, tape: Tape, goals: list[Goal], deadline: float) -> None:
        with ctx.workprec(_QUICK):
            self.step, self.goals, self.deadline = Step(tape), goals, deadline

    def __call__(self, leaf: Leaf) -> tuple[Leaf, Verdict]:
        with ctx.workprec(_QUICK):
            return leaf, reprove(self.step, self.goals[leaf[0]], leaf[1], self.deadline)


#: In a worker process, its own.
_checker: _Checker


def _start_worker(*arguments: Any) -> None:
    global _checker
    _checker = _Checker(*arguments)


def _in_worker(leaf: Leaf) -> tuple[Leaf, Verdict]:
    return _checker(leaf)


def _in_parallel(
    tape: Tape, goals: list[Goal], leaves: Iterator[Leaf], deadline: float, jobs: int
) -> Iterator[tuple[Leaf, Verdict]]:
    # Unlike the standard library's, its processes do not run the user's script again.
    import loky

    pool = loky.ProcessPoolExecutor(
        jobs,
        initializer=_start_worker,
        initargs=(tape, goals, deadline),
        env=SINGLE_THREADED | {"PYTHONSAFEPATH": "1"},
    )
    running: set[Any] = set()
    try:
        while True:
            wanted = 2 * jobs - len(running) if time.monotonic() < deadline else 0
            running |= {pool.submit(_in_worker, leaf) for leaf in islice(leaves, wanted)}
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
    except loky.BrokenProcessPool:
        raise RunError("A process of the check ended. To see why, add --jobs 1.") from None
    finally:
        pool.shutdown(kill_workers=True)
