import dataclasses

import gymnasium
import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

import lac_core
from evidence.plants import A, B
from evidence.workshop import BALANCING, CARTPOLE, GRN, UNSTABLE, make_run
from lac_core.evidence.options import Scenario
from lac_core.evidence.protocols import catalogue, load_protocol
from lac_core.evidence.rollout import rollout
from lac_core.plants.episodes import Feedback, episode_seeds
from lac_core.plants.setup import PlantSetup

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
COMMAND = np.array([0.5, -0.5])


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    run = make_run(tmp_path_factory.mktemp("runs"), "Scripted")
    return PlantSetup.of(run.source(), run.plant)


def pushes(setup, episodes=3, **settings):
    """[step, episode, entry]: what was added to a constant command."""
    scenario, seeds = Scenario.of(settings), episode_seeds(0, episodes)
    traces = rollout(setup, Feedback(lambda obs: COMMAND + 0 * obs), seeds, scenario, record=True)
    return np.concatenate([trace.action for trace in traces], axis=1) - COMMAND


@pytest.mark.parametrize(
    ("timing", "steps"),
    [
        ({}, [20]),
        ({"at": 0}, [0]),
        ({"at": 39}, [39]),
        ({"period": 15}, [0, 15, 30]),
        ({"period": 20, "at": 5, "duration": 2}, [5, 6, 25, 26]),
    ],
)
def test_impulses_come_at_their_steps_and_oppose_the_action(scripted, timing, steps):
    added = pushes(scripted, disturbance="impulse", magnitude=1, **timing)
    assert np.flatnonzero(added.any(axis=(1, 2))).tolist() == steps
    assert (added[steps] == [-1, 1]).all()


def test_sizes_can_be_relative_weighted_and_unclipped(scripted):
    impulse = {"disturbance": "impulse", "direction": "positive", "magnitude": 1.5, "at": 0}
    assert (pushes(scripted, **impulse, relative=True)[0] == 2 - COMMAND).all()
    assert (pushes(scripted, **impulse, relative=True, clip=False)[0] == 3).all()
    assert (pushes(scripted, **impulse, weights=[0, -1])[0] == [0, -1.5]).all()


def test_an_outward_impulse_follows_the_first_observation(scripted):
    added = pushes(scripted, 12, disturbance="impulse", direction="outward", magnitude=1, at=0)
    sides = [np.sign(np.random.default_rng(seed).random() - 0.5) for seed in episode_seeds(0, 12)]
    assert added[0, :, 0].tolist() == sides


def test_sines_have_their_period_and_amplitude(scripted):
    wave = pushes(scripted, disturbance="sine", magnitude=1, period=8)
    assert wave[8:] == pytest.approx(wave[:-8])
    assert wave.std(axis=0) == pytest.approx(0.5**0.5) and len(np.unique(wave[0])) == 6
    assert abs(pushes(scripted, disturbance="sine", magnitude=1, period=2)) == pytest.approx(1)


def test_noise_is_paired_across_magnitudes_and_numbers_of_episodes(scripted):
    small = pushes(scripted, 45, disturbance="action_noise", magnitude=0.1)
    assert small.std() == pytest.approx(0.1, 0.05)
    assert pushes(scripted, 22, disturbance="action_noise", magnitude=0.2) == pytest.approx(
        2 * small[:, :22]
    )


def test_observation_noise_reaches_the_controller_and_not_the_plant(scripted):
    scenario = Scenario.of({"disturbance": "observation_noise", "magnitude": 0.1})
    (trace,) = rollout(
        scripted, Feedback(lambda obs: obs * [1, 1]), range(20), scenario, record=True
    )
    assert (trace.obs == trace.obs[0]).all()
    assert (trace.action[..., :1] - trace.obs[1:]).std() == pytest.approx(0.1, 0.1)


@pytest.mark.parametrize("env", [CARTPOLE, GRN, "lac/CompGRN-v0"])
def test_every_parameter_reaches_the_physics(tmp_path, env):
    plant = gymnasium.make(env).unwrapped.plant
    # These policies fail, so that the limits and the price of failing matter too.
    run = make_run(tmp_path, env, 0.1 * BALANCING if env == CARTPOLE else None)
    for field in dataclasses.fields(plant):
        usual = getattr(plant, field.name)
        other = not usual if isinstance(usual, bool) else 0.05 * usual or 0.5
        fixed = {} if field.name == "terminate" else {"terminate": True}
        sweep = {f"env_kwargs.{field.name}": [usual, other]}
        rows = lac_core.robust(run, sweep=sweep, env_kwargs=fixed, episodes=2, lqr=False)
        # On CartPole a step out of bounds costs just what a missed one is charged.
        telling = "length" if field.name == "terminate" else "cost"
        assert rows[0][telling] != rows[1][telling], field.name


def test_each_cell_of_a_grid_equals_an_evaluation_of_that_plant(tmp_path):
    run = make_run(tmp_path, CARTPOLE, BALANCING)
    sweep = {"env_kwargs.pole_length": [1, 3], "env_kwargs.cart_mass": "0.5:1.5:0.5"}
    rows = lac_core.robust(run, sweep=sweep, episodes=4, lqr=False)
    assert len({row["cost"] for row in rows}) == 6
    for row in rows:
        (alone,) = lac_core.evaluate(run, episodes=4, **{key: row[key] for key in sweep})
        assert (row["cost"], row["cost_high"]) == pytest.approx((alone["cost"], alone["cost_high"]))


def test_hans_push_is_not_limited_to_the_motors_force(tmp_path):
    run = make_run(tmp_path, CARTPOLE, BALANCING)
    sweep = {"magnitude": [0, 80, 150]}
    rows = lac_core.robust(run, protocol="han-impulse", sweep=sweep, episodes=10, lqr=False)
    assert [row["failure_rate"] for row in rows] == [0, 0, 1]


def test_running_on_costs_what_no_termination_does_and_still_counts_failures(tmp_path):
    run = make_run(tmp_path, GRN)
    (on,) = lac_core.evaluate(run, episodes=3, run_on=True)
    (off,) = lac_core.evaluate(run, episodes=3, env_kwargs={"terminate": False})
    assert (on["cost"], on["length"]) == (off["cost"], 400)
    assert (on["failure_rate"], off["failure_rate"]) == (1, 0)


@pytest.mark.parametrize(
    "entry", [e for e in catalogue() if "Panda" not in e["for"]], ids=lambda entry: entry["name"]
)
def test_every_built_in_protocol_runs_and_changes_the_cost(tmp_path, entry):
    is_genetic = "GRN" in entry["for"]
    gain = np.eye(8)[[7, 7, 7]] * 0.2 if is_genetic else BALANCING
    run = make_run(tmp_path, GRN if is_genetic else CARTPOLE, gain)
    brief = {"max_episode_steps": 210 if entry["name"] == "han-impulse" else 25}
    rows = lac_core.robust(run, protocol=entry["name"], episodes=1, lqr=False, **brief)
    assert len({row["cost"] for row in rows}) > len(rows) / 2


def test_hans_grid_has_his_400_cells():
    cells = [cell.scenario.env_kwargs for cell in load_protocol("han-grid").cells]
    assert len(cells) == 400
    assert (cells[0], cells[-1]) == tuple(
        {"pole_length": 2 * value, "cart_mass": value} for value in (0.1, 2.0)
    )


@pytest.mark.parametrize("plant", ["Linear", "Assignable"])
def test_the_baseline_is_the_optimal_regulator_even_beside_an_unstable_policy(tmp_path, plant):
    run, sweep = make_run(tmp_path, plant, UNSTABLE), {"env_kwargs.drift": [0]}
    policy, lqr = lac_core.robust(run, sweep=sweep, episodes=20)
    value = solve_discrete_are(A, B, np.eye(2), 1e-9 * np.eye(1)) - np.eye(2)
    starts = np.array([np.random.default_rng(s).uniform(-1, 1, 2) for s in episode_seeds(0, 20)])
    assert lqr["algo"] == "lqr" and lqr["cost"] < policy["cost"]
    assert lqr["cost"] == pytest.approx(np.mean((starts @ value * starts).sum(axis=1)), 1e-2)


def test_notes_tell_of_no_baseline_and_of_a_sweep_without_effect(tmp_path):
    with pytest.warns(UserWarning) as caught:
        lac_core.robust(make_run(tmp_path, "Scripted"), protocol="sine", episodes=2)
    notes = " ".join(str(warning.message) for warning in caught)
    assert "No LQR baseline" in notes and "magnitude made no difference" in notes


def test_a_protocol_file_from_windows_crosses_cases_with_a_sweep(tmp_path):
    path = tmp_path / "rafales d'été.toml"
    path.write_bytes(
        b'\xef\xbb\xbfdisturbance = "Impulse"\r\n[sweep]\r\nmagnitude = [0, "5:10:5"]\r\n'
        b"[cases]\r\nshort = { env_kwargs.pole_length = 0.5 }\r\nlate = { at = 9 }\r\n"
    )
    protocol = load_protocol(path, changes={"env_kwargs.gravity": "9"})
    assert [cell.place["magnitude"] for cell in protocol.cells] == [0, 5, 10] * 2
    first, last = protocol.cells[0].scenario, protocol.cells[-1].scenario
    assert (first.env_kwargs, first.at) == ({"pole_length": 0.5, "gravity": 9}, None)
    assert (last.env_kwargs, last.at) == ({"gravity": 9}, 9)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "varies none"),
        ("magnitude = 1".encode("utf-16"), "not UTF-8"),
        (b"magnitude = 0,5", "decimal comma"),
        ("disturbance = “sine”".encode(), "straight"),
        (b"sweep = [1, 2]", "as a table"),
        (b"sweep.gravity = [9, 10]", "env_kwargs.gravity"),
        (b"disturbence = 'sine'\nsweep.magnitude = [1]", "Did you mean disturbance"),
        (b"env_kwargs = 3\nsweep.env_kwargs.gravity = [9]", "env_kwargs = 3 is not allowed"),
        (b"sweep.env_kwargs.gravity = [2027-01-01]", "env_kwargs"),
    ],
)
def test_bad_protocol_files_are_refused_by_name(tmp_path, content, message):
    (path := tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(lac_core.UsageError, match=message) as caught:
        load_protocol(path)
    assert "mine.toml" in str(caught.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"protocol": "han-grd"}, "Did you mean han-grid"),
        ({"protocol": "missing.toml"}, "Cannot read"),
        ({"protocol": "han-references"}, "the protocol is for lac/GRN-v0"),
        ({"protocol": "han-grid", "sweep": {"env_kwargs.gravity": [1]}}, "one or two things"),
        ({"sweep": {"env_kwargs.mass": [1, 2]}}, "unknown parameter 'mass'"),
        ({"sweep": {"env_kwargs.cart_mass": [1, 0]}}, "must be positive"),
        ({"sweep": {"seed": [1, 2]}}, "cannot be swept"),
        ({"sweep": {"magnitude": []}}, "needs a list"),
        ({"sweep": {"magnitude": [1]}, "magnitude": 2}, "both set and swept"),
        ({"sweep": {"magnitude": "1:200:1", "period": "1:200:1"}}, "40,000 cells"),
    ],
)
def test_bad_protocols_are_refused(tmp_path, arguments, message):
    with pytest.raises(lac_core.UsageError, match=message):
        lac_core.robust(make_run(tmp_path, CARTPOLE), **arguments)
