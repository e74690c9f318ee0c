"""`lac certify` as a user meets it: verdicts, the theorem, refusals, and what is stored."""

import json
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from typer.testing import CliRunner

import lac_core
from certificate import plants
from evidence.workshop import STABLE, make_run
from lac_core import UsageError
from lac_core.cli.app import app
from lac_core.errors import CheckError
from lac_core.evidence.certificate import storage
from lac_core.evidence.certificate.tree import OPEN, PROVED, Tree
from lac_core.evidence.certificate.wording import at_least, at_most, percent
from lac_core.evidence.results import stored
from lac_core.store.run import Run
from support import commands

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WIDE = {"region.speed": (-3, 3)}


@pytest.fixture
def run_of(tmp_path):
    shutil.copy(plants.__file__, tmp_path)

    def made(plant="Slider", gain=STABLE, **settings):
        return make_run(tmp_path, f"{tmp_path / 'plants.py'}:{plant}", gain, **settings)

    return made


def certify(run, **settings):
    (row,) = lac_core.certify(run, jobs=1, **settings)
    return row


def lac(*arguments):
    result = CliRunner().invoke(app, ["certify", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def played(run, model, starts, steps=300):
    """In the environment itself: the states [step, start, state], and which starts fail."""
    policy, batch = lac_core.load_policy(run), model.batch(len(starts))
    for slot, start in enumerate(starts):
        batch.start(slot, np.random.default_rng(0), {"state": start})
    states, fails = [], np.zeros(len(starts), bool)
    for _ in range(steps):
        fails |= batch.step(policy(batch.observe()))[2]
        states.append(batch.state.copy())
    return np.array(states), fails


def test_all_the_starts_are_proved_and_checked(run_of):
    run = run_of()
    row = certify(run)
    assert (row["verdict"], row["share"], row["volume"]) == ("proved", 1, 2)
    assert row["offset"] < 1e-9 and 0.9 < row["rate"] < 1 and row["check"] is None
    contains = lac_core.load_certificate(run).contains
    assert contains([[1, 0.5], [0, 0], [1.001, 0], [np.nan, 0]]).tolist() == [1, 1, 0, 0]
    with pytest.raises(UsageError, match="2 numbers: place, speed"):
        contains([[0, 0, 0]])
    checked = certify(run, check=True)
    assert (checked["check"], checked["checked_boxes"]) == ("whole", row["boxes"])


def test_a_refuted_region_has_a_witness_and_a_share_that_the_environment_bears_out(run_of):
    run = run_of()
    row, certificate = certify(run, seconds=20, **WIDE), lac_core.load_certificate(run)
    starts = np.random.default_rng(0).uniform([-1, -3], [1, 3], (4000, 2))
    states, fails = played(run, plants.Slider(), [certificate.proof.witness, *starts])
    is_proved = certificate.contains(starts)
    assert row["verdict"] == "refuted" and fails[0] and row["finished"]
    assert not fails[1:][is_proved].any() and np.abs(states[-1, 1:][is_proved]).max() < 1e-4
    assert is_proved.sum() >= (~fails[1:]).sum() - 2
    assert row["share"] <= row["estimated_share"] <= 1 - row["failing_share"] < row["share"] + 1e-4
    assert row["share"] == pytest.approx(is_proved.mean(), abs=0.02)
    assert row["volume"] == pytest.approx(12 * row["share"])


def test_the_limits_ask_for_the_basin_and_are_never_refuted(run_of):
    row = certify(run_of(), region="limits", seconds=2, **WIDE)
    assert row["verdict"] == "partial" and row["region_volume"] == 24 and row["failing_share"] > 0


def test_the_models_own_failure_counts(run_of):
    assert certify(run_of("Walled"), seconds=1)["verdict"] == "refuted"


def test_an_offset_equilibrium_is_proved_and_its_distance_shown(run_of):
    run = run_of()
    row = certify(run, env_kwargs={"load": 0.3})
    assert row["verdict"] == "proved"
    assert row["offset"] == pytest.approx(np.arctanh(0.3) / 1.5, rel=1e-6)
    assert "The equilibrium lies 0.206 from the target: place 0.21 m" in lac(run.path, "--stored")


@pytest.mark.parametrize(
    ("plant", "gain", "verdict", "reason"),
    [
        ("Sticky", STABLE, "unknown", r"could not be shown to contract|No equilibrium"),
        ("Slider", np.array([[0.0, 1.0]]), "unknown", "not exponentially stable"),
        ("Slider", np.array([[-1.0, 0.0]]), "refuted", "not exponentially stable"),
    ],
)
def test_without_a_core_nothing_is_proved_and_the_reason_is_given(
    run_of, plant, gain, verdict, reason
):
    run = run_of(plant, gain)
    row = certify(run)
    assert (row["verdict"], row["share"], row["offset"]) == (verdict, 0, None)
    assert re.search(reason, " ".join(lac(run.path, "--stored").split()))


def test_an_angle_wraps(run_of):
    run = run_of("Pendulum", np.array([[0, 30, 6]]))
    assert certify(run)["verdict"] == "proved"
    assert lac_core.load_certificate(run).contains([[0, 0], [-19, 1], [3, 0]]).tolist() == [1, 1, 0]
    assert "Take angle modulo 2π" in " ".join(lac(run.path, "--stored").split())
    assert certify(run, region="limits", seconds=0.5)["region_volume"] == pytest.approx(48 * np.pi)


def test_lqr_is_proved_on_a_plant_of_one_state(tmp_path):
    (run,) = lac_core.train(
        "general", env=f"{plants.__file__}:Tank", algo="lqr", seeds=1, out=tmp_path
    )
    assert ": proved" in lac(run, "--figure", tmp_path / "tank.svg")
    assert lac_core.load_certificate(run).centre == pytest.approx([1])


def test_for_every_value_of_uncertain_parameters_the_state_stays_in_the_ball(run_of):
    run = run_of()
    row = certify(run, uncertain={"mass": (0.9, 1.1), "load": (-0.1, 0.1)})
    certificate = lac_core.load_certificate(run)
    low, high = certificate.proof.core.ball
    assert row["verdict"] == "proved" and row["rate"] is None and 0.067 < row["ball"] < 0.3
    for mass, load in [(0.9, -0.1), (1.1, 0.1), (1.03, 0.02)]:
        model = plants.Slider(mass=mass, load=load)
        states, fails = played(run, model, [(1, 0.5), (-1, 0.5), (-1, -0.5)])
        assert not fails.any() and ((low <= states[100:]) & (states[100:] <= high)).all()
    words = " ".join(lac(run.path, "--stored").split())
    assert "load ∈ [-0.1, 0.1] and mass ∈ [0.9, 1.1]" in words and "converges" not in words


@pytest.mark.parametrize("plant", ["Slider", "Remembering"])
def test_one_bad_value_of_a_parameter_refutes(run_of, plant):
    run = run_of(plant)
    assert certify(run, uncertain={"mass": (1, 30)}, seconds=2)["verdict"] == "refuted"
    *start, mass = lac_core.load_certificate(run).proof.witness
    assert played(run, plants.Slider(mass=mass), [start])[1].all()


@pytest.mark.parametrize(
    ("plant", "settings", "message"),
    [
        ("Slider", {"region": "limits"}, r"unbounded in speed.*'region.speed=\[-1,1\]'"),
        ("Slider", {"region": "all"}, "starts or limits"),
        ("Slider", {"region.sped": "[0,1]"}, "Did you mean speed"),
        ("Slider", {"region.place": "[-3,0]"}, "past that state's limits"),
        ("Slider", {"region.place": "[1,0]"}, "reversed"),
        ("Slider", {"region.place": "[0,inf]"}, "two finite numbers"),
        ("Slider", {"region.place": "[0,5,1,5]"}, "two finite numbers"),
        ("Slider", {"seconds": "0"}, "above 0"),
        ("Slider", {"second": 3}, "Did you mean seconds"),
        ("Slider", {"uncertain.mas": (1, 2)}, "Did you mean mass"),
        ("Slider", {"uncertain.sides": (1, 2)}, "the plant refuses"),
        ("Slider", {"uncertain.mass": (1, 2), "env_kwargs.mass": 1}, "both uncertain and set"),
        ("Slider", {"env_kwargs.noise": 0.1}, "has noise"),
        ("Slider", {"uncertain.noise": (0, 1)}, "needs a plain number for noise"),
        ("Prepared", {"uncertain.mass": (1, 2)}, "__init__ of its own"),
        ("Following", {}, "moving reference"),
        ("Ageing", {}, "depend on the time"),
        ("Branching", {}, r"line \d+ branches on a value"),
        ("Scattered", {}, "draws starts of speed outside"),
    ],
)
def test_what_cannot_be_proved_is_refused_with_a_remedy(run_of, plant, settings, message):
    run = run_of(plant, None)
    with pytest.raises(UsageError, match=message):
        certify(run, **settings)
    assert not stored([run])


def test_a_black_box_is_refused(tmp_path):
    with pytest.raises(UsageError, match="needs the plant's equations"):
        certify(make_run(tmp_path, "Pendulum-v1"))


def test_a_certificate_goes_stale_with_the_policy_and_with_the_plant(run_of):
    run = run_of()
    certify(run)
    run_of(gain=np.array([[-1.0, 0.0]]))
    with pytest.raises(UsageError, match="stale"):
        lac_core.load_certificate(run)
    assert certify(run)["share"] == 0
    lac_core.load_certificate(run)
    (copy,) = (run.path / "plant").rglob("plants.py")
    copy.write_text(copy.read_text().replace("= 1.0", "= 2.0"))
    with pytest.raises(UsageError, match="stale"):
        lac_core.load_certificate(run)


def test_a_forged_certificate_fails_its_check_and_then_counts_for_nothing(run_of):
    run = run_of()
    honest = certify(run, seconds=1, **WIDE)
    certificate = lac_core.load_certificate(run)
    whole = Tree(certificate.proof.region.box, np.array([PROVED], np.uint8))
    forged = replace(certificate, proof=replace(certificate.proof, region=whole, witness=None))
    storage.save_certificate(run, stored([run])[0].findings, forged)
    with pytest.raises(CheckError, match="no longer counts"):
        certify(run, check=True)
    assert stored([run])[0].findings.rows[0]["verdict"] == "unknown"
    assert not lac_core.load_certificate(run).contains([[0, 0]]).any()
    assert certify(run, seconds=1, **WIDE)["share"] == pytest.approx(honest["share"], abs=0.05)


def test_a_damaged_certificate_is_not_checked_but_is_proved_anew(run_of):
    run = run_of()
    certify(run)
    (file,) = run.path.glob("evidence/*.safetensors")
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(UsageError, match="is damaged"):
        certify(run, check=True)
    assert certify(run)["verdict"] == "proved"


def test_a_sample_is_not_called_a_proof(run_of):
    run = run_of()
    certify(run, seconds=1, **WIDE)
    words = " ".join(lac(run.path, "--check", "--set", "seconds=0.3", "--jobs", 1).split())
    assert "A sample is evidence, and no second proof" in words and "every box" not in words


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_proof_survives_its_process_and_goes_on(tmp_path, how):
    (run,) = lac_core.train("roa-pvtol", algo="lqr", out=tmp_path)
    process = commands.start("certify", run, "--set", "seconds=600", "--jobs", 1)
    try:
        commands.wait_for(
            lambda: (found := stored([Run.open(run)])) and found[0].findings.rows[0]["share"]
        )
        with pytest.raises(UsageError, match="Another `lac certify` is at work"):
            certify(run)
    finally:
        process.send_signal(how)
        said = process.communicate()[1]
    assert "Traceback" not in said
    before = lac_core.load_certificate(run)
    after = certify(run, seconds=4)
    assert 0 < before.share < after["share"] and after["seconds"] > before.progress.seconds + 3
    starts = np.random.default_rng(0).uniform(*before.proof.region.box / 3, (5000, 6))
    assert lac_core.load_certificate(run).contains(starts[before.contains(starts)]).all()


def test_names_stay_text_in_the_theorem_and_the_slices(run_of, tmp_path):
    run = run_of("Named")
    assert r"[red]x_1 $\end{theorem} ∈ [-1, 1] %" in " ".join(lac(run.path).split())
    latex = lac(run.path, "--stored", "-f", "latex", "--figure", tmp_path / "slice.pdf")
    assert latex.count(r"\end{theorem}") == 1 and "converges exponentially" in latex
    assert r"{[}red{]}x\_1 \$\textbackslash{}end\{theorem\} $\in [-1, 1]$ \%" in latex


def test_any_two_states_are_drawn_with_their_classes_and_trajectories(run_of):
    run = run_of()
    plot = lac(
        run.path, "--set", "region.speed=[-3,3]", "--set", "seconds=1", "--slice", "speed,place"
    )
    lines = plot.split("place (m) over speed (m/s)")[1].splitlines()[1:18]
    assert all(re.search("[┤│]×.*░.*×$", line) for line in lines)
    assert "●" in "".join(lines) and re.search("[⠁-⣿]", "".join(lines))
    with pytest.raises(UsageError, match="no state 'spin'"):
        lac(run.path, "--stored", "--slice", "spin,place")


def test_seeds_pool_to_their_worst(run_of, tmp_path):
    run_of(), run_of(gain=np.array([[0.0, 1.0]]), seed=2)
    (row,) = json.loads(lac(tmp_path, "--pool", "-f", "json"))
    assert (row["seeds"], row["verdict"], row["share"]) == (2, "unknown", 0)


def test_reading_a_certificate_loads_no_prover_and_no_plant(run_of):
    run = run_of()
    certify(run)
    code = (
        "import sys, lac_core; lac_core.load_certificate(sys.argv[1]).contains([0, 0]);"
        "print({'numba', 'torch', 'flint', 'plants'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, run.path], text=True) == "set()\n"


def test_figures_are_rounded_so_that_they_stay_true():
    assert percent(1 - 1e-12) == "99.99 %" and percent(1.0) == "100 %"
    for value in np.random.default_rng(0).normal(size=200) * 10.0 ** np.arange(-100, 100):
        assert float(at_least(value)) <= value <= float(at_most(value))


def test_a_trees_points_share_and_cells_agree():
    rng, codes, count = np.random.default_rng(0), [], 1
    for depth in range(9):
        level = rng.choice([0, 1, 2] * (depth < 8) + [OPEN, PROVED] * (depth > 2), count)
        codes, count = [*codes, *level], 2 * np.count_nonzero(level < OPEN)
    tree = Tree(np.array([[-1, 0, 5], [3, 1, 6.0]]), np.array(codes, np.uint8))
    found = tree.at(rng.uniform(*tree.box, (100_000, 3)))
    assert tree.share(OPEN) + tree.share(PROVED) == Fraction(1)
    assert np.mean(found == PROVED) == pytest.approx(float(tree.share(PROVED)), abs=0.005)
    with pytest.raises(ValueError, match="do not cover"):
        Tree(tree.box, tree.codes[:-1]).share(PROVED)
