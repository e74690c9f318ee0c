"""One proof under way: first the core, and then zones and the region in turns."""

import math
import time
from concurrent.futures import Executor

import numpy as np

from lac_core.evidence.certificate.loop import Loop
from lac_core.evidence.certificate.problem import Problem
from lac_core.evidence.certificate.proof import Proof
from lac_core.evidence.certificate.search import equilibrium, recurrence
from lac_core.evidence.certificate.search.equilibrium import NoCoreError
from lac_core.evidence.certificate.search.frontier import Frontier
from lac_core.evidence.certificate.search.simulation import Simulation
from lac_core.evidence.certificate.search.survey import survey
from lac_core.evidence.certificate.tree import MOST_PIECES, PROVED, Tree, centres_and_radii
from lac_core.evidence.certificate.trusted.constants import with_constants_folded
from lac_core.evidence.certificate.trusted.core import recurrent
from lac_core.evidence.certificate.trusted.flow import FAILS, Course, follow
from lac_core.evidence.certificate.trusted.periodic import wrapping_states
from lac_core.evidence.certificate.trusted.tape import Tape, write_tape
from lac_envs.conventions import Float64

#: Keeps the search under 2 GB.
_MOST_BYTES = 1_400_000_000
#: Where not all can be proved, an undecided share below this is not worth more work.
_NEGLIGIBLE = 1e-4
#: Zones get this share of the time, and a head start.
_ZONES_SHARE, _ZONES_SECONDS = 0.1, 0.3
#: Errors are weighed by their effect over so many steps: whichever does best in a trial. That is
#: held after this many box-steps, and whenever they have trebled.
_SIGHTS, _FIRST_TRIAL = (1e9, 200, 50, 12), 50_000
_MOST_STEPS, _TURN_SECONDS = 100_000, 0.5
#: Simulation may overrun by this much, since without a survey nothing is proved.
_GRACE_SECONDS = 10.0


def prepared_tape(loop: Loop) -> Tape:
    return with_constants_folded(write_tape(loop))


class Prover:
    def __init__(
        self,
        problem: Problem,
        tape: Tape,
        threads: tuple[Executor, int],
        deadline: float,
        earlier: Proof | None = None,
    ) -> None:
        loop, region, sizes = problem.loop, problem.region, problem.sizes
        self._loop, self._tape, self._threads = loop, tape, threads
        self._wraps, self._widest = wrapping_states(loop), sizes
        self.simulation = Simulation(loop, self._wraps, deadline + _GRACE_SECONDS)
        self._proof = earlier or Proof(None, (), Tree.whole(region), 0, self._wraps)
        self._core, self._zones = self._proof.core, list(self._proof.zones)
        self._steps, self._witness = self._proof.steps, self._proof.witness
        self._metric, self._sizes = np.diag(1 / sizes), sizes
        self._metrics, self._next_trial = [self._metric], _FIRST_TRIAL
        #: Why there is no core, if there is none.
        self._obstacle = ""
        self.patience = min(4 * problem.steps, _MOST_STEPS // 4)
        try:
            self._find_core(region, np.array(problem.subject.target), deadline)
        except NoCoreError as why:
            self._obstacle = str(why)
        home = self._core.home if self._core else None
        self.survey = survey(self.simulation, region, home, self.patience)
        self._widest = np.maximum(sizes, self.survey.reach)
        self.patience = min(2 * self.survey.steps + 100, _MOST_STEPS)
        self._seek_witness(self.survey.failing_starts[:64])
        self.region = Frontier(
            tape, self._proof.region, loop.uncertain, False, self._proof.bookmarks
        )
        self._planned = [zone for zone in self.survey.zones if self._holds_the_goal(zone)]
        self._zone: Frontier | None = None
        self._zone_seconds, self._zone_box_steps = 0.0, 0

    @property
    def goal(self) -> Float64 | None:
        return self._zones[-1].box if self._zones else self._core.home if self._core else None

    @property
    def box_steps(self) -> int:
        return self.region.box_steps + self._zone_box_steps

    @property
    def ending(self) -> str:
        """Why more work would prove no more, or "" if it would."""
        region, piece_bytes = self.region, 4 * self._tape.inputs + 20
        if not self._core:
            return self._obstacle
        if region.is_exhausted:
            return "What is not proved fails, or cannot be cut any finer."
        if region.failing and 1 - region.proved - region.failing < _NEGLIGIBLE:
            return "Under 0.01 % is undecided."
        if region.cover.size > min(MOST_PIECES, _MOST_BYTES / piece_bytes):
            return "The certificate is as large as it may be. A smaller region can be cut finer."
        return ""

    def advance(self, seconds: float) -> None:
        """One turn, of at most about that long."""
        seconds = min(seconds, _TURN_SECONDS)
        credit = _ZONES_SECONDS + _ZONES_SHARE * self.region.seconds - self._zone_seconds
        if self._planned and credit > 0:
            self._advance_zone(min(seconds, credit + 0.05))
            return
        if self.region.box_steps > self._next_trial and not self.region.is_exhausted:
            self._next_trial = 3 * self.region.box_steps
            courses = [self._course()._replace(metric=metric) for metric in self._metrics]
            self._metric = self.region.best_course(courses, self._threads[0]).metric
        self.region.work(self._course(), *self._threads, seconds)
        if self.region.was_too_slow and self.survey.is_promising:
            self.patience, self.region.was_too_slow = min(2 * self.patience, _MOST_STEPS), False
        if self._witness is None and self.region.failing_pieces:
            cells = self.region.failing_pieces.pop()["cells"]
            starts, _ = centres_and_radii(self.region.cover.box, cells)
            rng = np.random.default_rng(0)
            points = [self.simulation.corners(np.stack([start] * 2), rng) for start in starts]
            self._seek_witness(np.unique(np.vstack(points), axis=0))

    def proof(self) -> Proof:
        steps = max(self._steps, self.region.cover.steps)
        (tree, bookmarks), zones = self.region.bookmarked(), tuple(self._zones)
        return Proof(self._core, zones, tree, steps, self._wraps, self._witness, bookmarks)

    def _course(self, keep: Float64 | None = None, goal: Float64 | None = None) -> Course:
        turns = math.tau * np.array(self._wraps) * (keep is None)
        keep = self._loop.limits if keep is None else keep
        goal = self.goal if goal is None else goal
        if goal is None:
            goal = np.full_like(keep, math.nan)
        return Course(keep, goal, turns, self.patience, self._widest, self._metric)

    def _find_core(self, region: Float64, target: Float64, deadline: float) -> None:
        tape, simulation, sizes = self._tape, self.simulation, self._sizes
        starts = simulation.draw(region, 100, np.random.default_rng(0))[:, : len(target)]
        rest = equilibrium.stable_rest(tape, simulation, target, starts, sizes, self.patience)
        self._metrics = [equilibrium.metric_for(rest, sizes, 1 + 1 / sight) for sight in _SIGHTS]
        self._metric = self._metrics[0]
        self.patience = min(self.patience + 40 * rest.settling_steps, _MOST_STEPS // 2)
        if self._core:
            return
        if not self._loop.uncertain.size:
            self._core = equilibrium.largest_core(tape, self._loop.limits, rest, sizes)
            return
        rests = recurrence.rests_over_parameters(tape, simulation, rest, sizes)
        self.patience += 20 * max(each.settling_steps for each in rests)
        for home, ball in recurrence.homes_and_balls(simulation, rests, sizes):
            frontier = Frontier(tape, Tree.whole(home), self._loop.uncertain, must_return=True)
            until = (time.monotonic() + deadline) / 2
            while not (frontier.is_exhausted or frontier.failing) and time.monotonic() < until:
                frontier.work(self._course(ball, home), *self._threads, 0.1)
            if (tree := frontier.cover.tree()[0]).share(PROVED) == 1:
                self._core = recurrent(self._loop.limits, home, ball, tree)
                self._steps = max(self._steps, frontier.cover.steps)
                return
        raise NoCoreError(
            "No ball was found that holds the state for all values of the parameters. Narrow their "
            "intervals, or allow more seconds."
        )

    def _holds_the_goal(self, box: Float64) -> bool:
        goal = self.goal
        assert goal is not None
        return bool((box[0] <= goal[0]).all() and (goal[1] <= box[1]).all() and (box != goal).any())

    def _advance_zone(self, seconds: float) -> None:
        if not self._zone:
            self._zone = Frontier(self._tape, Tree.whole(self._planned[0]), self._loop.uncertain)
        zone = self._zone
        before = zone.seconds, zone.box_steps
        zone.work(self._course(), *self._threads, seconds)
        self._zone_seconds += zone.seconds - before[0]
        self._zone_box_steps += zone.box_steps - before[1]
        if zone.is_exhausted and (tree := zone.cover.tree()[0]).share(PROVED) == 1:
            self._zones.append(tree)
            self._steps = max(self._steps, zone.cover.steps)
            self._zone, self._planned = None, self._planned[1:]
        elif zone.is_exhausted or zone.failing or zone.cover.size > MOST_PIECES / 100:
            self._zone, self._planned = None, []

    def _seek_witness(self, points: Float64) -> None:
        if self._witness is None and len(points):
            out = follow(self._tape, self._course(), points, 0 * points)
            if len(failing := np.flatnonzero(out.outcome == FAILS)):
                self._witness = points[failing[0]]
                self._steps = max(self._steps, int(out.steps[failing[0]]))
