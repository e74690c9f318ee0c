"""The checker confirms true proofs that were made by hand, and no forgery of them."""

from dataclasses import replace

import numpy as np
import pytest

from lac_core.evidence.certificate.check import procedure
from lac_core.evidence.certificate.check.cover import proved_leaves
from lac_core.evidence.certificate.check.procedure import check_proof
from lac_core.evidence.certificate.loop import Loop
from lac_core.evidence.certificate.proof import Contraction, Proof, Recurrence
from lac_core.evidence.certificate.tree import FAILING, OPEN, PROVED, Tree, centres_and_radii
from lac_core.networks.layers import Dense, Tanh
from lac_envs import Input, Model, State
from lac_envs.modelling.autonomous import autonomous_graph


class Runaway(Model):
    """Under u = −tanh x, it converges from |x| < 1.9 or so, and runs away from further out."""

    dt = 1.0
    states = (State("x", limits=(-4, 4), weight=1), State("y"))
    inputs = (Input("u", limits=(-2, 2), trim=0),)
    push: float = 0.0

    def next_state(self, x, u):
        return 1.5 * x[0] + u[0] + self.push, 0.5 * x[1] + 0.1 * x[0] ** 2


class Sticky(Runaway):
    def next_state(self, x, u):
        return 1.5 * x[0] + u[0] - 1e-9 * np.sign(x[0]), 0.5 * x[1]


class Kinked(Runaway):
    def next_state(self, x, u):
        return 1.5 * x[0] + u[0], 0.25 * x[1] + 0.5 * np.maximum(x[1], 0)


class Fussy(Runaway):
    edge: float = 0.0

    def failed(self, x):
        return x[1] > self.edge


class Wheel(Model):
    dt = 1.0
    states = (State("angle", angle=True, weight=1), State("y"))
    inputs = (Input("u", limits=(-2, 2), trim=0),)
    leak: float = 0.0
    gear: float = 1.0

    def next_state(self, x, u):
        return x[0] + u[0], 0.5 * x[1] + self.leak * x[0] + 0.01 * (1 - np.cos(self.gear * x[0]))


def loop_of(model, **uncertain):
    weights = [[0.0], [-0.5], [0.0]] if isinstance(model, Wheel) else [[-1.0], [0.0]]
    return Loop(
        autonomous_graph(model, list(uncertain)),
        (Dense(np.array(weights), np.zeros(1)), Tanh()),
        np.array([state.limits for state in model.states], float).T,
        np.array(list(uncertain.values())).reshape(-1, 2).T,
        tuple(state.angle for state in model.states),
    )


def box(x, y):
    return np.array([[-x, -y], [x, y]], float)


def tree(box, *codes):
    return Tree(np.array(box, float), np.array(codes or [PROVED], np.uint8))


CORE = Contraction(np.zeros(2), np.eye(2), 0.1, 0.55, box(0.07, 0.07), np.full(2, 1e-9))
ZONE = tree(box(0.5, 0.5), 0, PROVED, PROVED)
# In x: [−3, −1.5] is open, [−1.5, 1.5] is proved, and [1.5, 3] is open.
REGION = tree(box(3, 1), 0, 0, 0, OPEN, PROVED, 1, OPEN, PROVED, PROVED)
TRUE = Proof(CORE, (ZONE,), REGION, 30, (False, False), np.array([3.0, 0.0]))
RECURRENCE = Recurrence(box(0.1, 0.1), box(0.2, 0.2), tree(box(0.1, 0.1), 1, PROVED, PROVED))
ROBUST = replace(TRUE, core=RECURRENCE, witness=np.array([3.0, 0.0, 0.01]))
TURNED = Proof(CORE, (), tree([[5, -1], [7, 1]]), 30, (True, False))


def problems(proof, model=None, **uncertain):
    found = check_proof(loop_of(model or Runaway(), **uncertain), proof, seconds=20, seed=0)
    assert found.problems or found.checked == found.boxes
    return " ".join(found.problems)


def test_a_true_proof_is_confirmed():
    reports = []
    found = check_proof(loop_of(Runaway()), TRUE, seconds=20, report=lambda *n: reports.append(n))
    assert found == ([], 5, 5)
    assert reports == [(n, 5) for n in range(1, 6)]


def test_the_work_is_limited():
    assert check_proof(loop_of(Runaway()), TRUE, seconds=20, boxes=2) == ([], 5, 2)
    assert check_proof(loop_of(Runaway()), TRUE, seconds=0) == ([], 5, 0)


def test_processes_find_the_same(monkeypatch):
    monkeypatch.setattr(procedure, "_ALONE_SECONDS", 0)
    proof = replace(TRUE, region=tree(box(3, 1), 0, 0, 0, OPEN, PROVED, PROVED, PROVED))
    found = check_proof(loop_of(Runaway()), proof, seconds=60, jobs=2)
    assert (len(found.problems), found.boxes, found.checked) == (1, 5, 4)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"rate": 0.505}, "rate"),
        ({"rate": 1.0}, "malformed"),
        ({"radius": np.nan}, "malformed"),
        ({"radius": 2.0}, "rate"),
        ({"metric": np.diag([1.0, 0.0])}, "malformed"),
        ({"metric": np.array([[1.0, 0.9], [0, 1]])}, "home is not within"),
        ({"home": box(0.071, 0.071)}, "home is not within"),
        ({"home": -box(0.07, 0.07)}, "malformed"),
        ({"centre": np.array([1e-8, 0])}, "accuracy"),
        ({"centre": np.array([0, 0.11])}, "moves too far"),
    ],
)
def test_a_forged_contraction_is_rejected(change, problem):
    assert problem in problems(replace(TRUE, core=replace(CORE, **change)))


def test_a_rate_beyond_the_first_bound_is_confirmed_in_pieces():
    assert not problems(replace(TRUE, core=replace(CORE, rate=0.518)))


def test_a_core_may_have_a_kink_but_no_jump_and_no_failure():
    assert not problems(replace(TRUE, core=replace(CORE, rate=0.8)), Kinked())
    assert "rate" in problems(replace(TRUE, core=replace(CORE, rate=0.74)), Kinked())
    assert "jump" in problems(TRUE, Sticky())
    assert "may fail" in problems(TRUE, Fussy(edge=0.04))


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"region": tree(box(1, 1), 0, PROVED)}, "do not cover"),
        ({"region": tree(box(1, 1), PROVED, PROVED)}, "do not cover"),
        ({"region": tree(box(1, 1), PROVED, 0, PROVED)}, "do not cover"),
        ({"region": tree(box(1, 1), 2, PROVED, PROVED)}, "do not cover"),
        ({"region": Tree(box(1, 1), np.zeros(0, np.uint8))}, "do not cover"),
        ({"region": tree(box(3, np.inf), OPEN)}, "malformed"),
        ({"region": tree(box(5, 1), OPEN)}, "not within the limits"),
        ({"region": tree(box(3, 1), 0, OPEN, PROVED)}, "[0, 3] × [-1, 1] of the region is disp"),
        ({"zones": (tree(box(0.5, 0.5), 0, PROVED, OPEN),)}, "zone 1 is not proved"),
        ({"zones": (tree(box(0.5, 0.5), 0, PROVED, FAILING),)}, "zone 1 is not proved"),
        ({"zones": (ZONE, tree(box(3, 1)))}, "zone 2 is disproved"),
        ({"core": None}, "no core"),
        ({"wraps": (False, True)}, "repeat"),
        ({"wraps": (False,)}, "malformed"),
        ({"witness": np.array([1.0, 0])}, "not shown to fail"),
        ({"witness": np.array([3.5, 0])}, "outside the region"),
        ({"witness": np.array([3.0])}, "malformed"),
        ({"steps": 1}, "not shown to fail"),
    ],
)
def test_a_forged_proof_is_rejected(change, problem):
    assert problem in problems(replace(TRUE, **change))


def test_a_witness_needs_no_core():
    assert not problems(replace(TRUE, core=None, zones=(), region=tree(box(3, 1), OPEN)))


def test_a_leaf_must_not_fail_by_the_models_own_condition():
    assert not problems(TRUE, Fussy(edge=0.8))
    assert "disproved" in problems(TRUE, Fussy(edge=0.7))


def test_a_recurrence_holds_for_every_parameter():
    assert not problems(ROBUST, push=(-0.02, 0.02))
    assert "core's home" in problems(ROBUST, push=(-0.02, 0.15))
    assert "witness is outside" in problems(ROBUST, push=(-0.02, 0.0))
    assert "uncertain" in problems(replace(ROBUST, core=CORE), push=(-0.02, 0.02))


def test_a_forged_recurrence_is_rejected():
    def forged(**change):
        return problems(replace(ROBUST, core=replace(RECURRENCE, **change)), push=(0.0, 0.02))

    assert "not within its ball" in forged(ball=box(0.2, 0.05))
    assert "does not cover" in forged(tree=tree(box(0.1, 0.05)))
    assert "not proved" in forged(tree=tree(box(0.1, 0.1), OPEN))
    # From here y first rises to 0.15, and then comes back.
    wide = {"home": box(1, 0.1), "tree": tree(box(1, 0.1))}
    assert not forged(**wide, ball=box(1, 0.2))
    assert "disproved" in forged(**wide, ball=box(1, 0.14))


def test_landing_a_turn_away_needs_a_true_wrap():
    assert not problems(TURNED, Wheel())
    assert "could not be confirmed" in problems(replace(TURNED, wraps=(False, False)), Wheel())
    assert "repeat" in problems(TURNED, Wheel(leak=1e-9))
    assert "repeat" in problems(TURNED, Wheel(gear=0.5))
    assert not problems(TURNED, Wheel(gear=2))
    limited = replace(loop_of(Wheel()), limits=box(100, np.inf))
    assert "repeat" in check_proof(limited, TURNED, seconds=1).problems[0]


def test_leaves_are_where_the_tree_puts_them():
    random, codes, count = np.random.default_rng(0), [], 1
    for depth in range(9):
        level = random.choice([0, 1] * (depth < 8) * 2 + [OPEN, PROVED] * (depth > 1), count)
        codes, count = [*codes, *level], 2 * (level < OPEN).sum()
    whole, expected = tree(box(3, 1), *codes), []
    for level, cells in whole.levels_with_cells():
        centres, radii = centres_and_radii(whole.box, cells[level == PROVED])
        expected += np.stack([centres - radii, centres + radii], -1).tolist()
    found = [np.array(leaf, float).tolist() for leaf in proved_leaves(whole, random)]
    assert len(found) > 5
    assert sorted(found) == sorted(expected)
