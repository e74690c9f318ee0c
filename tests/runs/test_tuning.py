import json
import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

import lac_core
from lac_core.config.plan import make_plan
from lac_core.tuning.record import Fate, Trial, save_trials
from lac_core.tuning.scores import Score
from lac_core.tuning.search import Search, is_behind
from lac_core.tuning.space import DEFAULT_SPACE, load_space
from lac_core.tuning.study import Study
from support.commands import folders, lac, rows, start, wait_for, write_preset
from support.training import PLANTS

LEARNS = {"actor": [32], "critic": [32, 32, 8], "beta0": 0.05, "lr_critic": 0.01, "horizon": 3}
LEARNS |= {"update_ratio": 1, "lr_actor": 1e-6, "test_episodes": 5, "epochs": 4}
RATES = "lr_actor = { low = 1e-5, high = 1e-2, log = true }"


def study(space, trials, **changes):
    write_preset(**changes)
    Path("space.toml").write_text(space)
    return "tune", "--preset", "tiny.toml", "--space", "space.toml", "--trials", trials


def record():
    files = list(Path("runs").glob("*/study.json"))
    return json.loads(files[0].read_text()) if files else []


def loaded(content):
    Path("space.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_space(Path("space.toml"), lambda changes: make_plan("grn-fast", changes))


def test_a_study_beats_its_start_on_fresh_seeds_and_writes_a_preset():
    command = study(RATES, 6, **LEARNS)
    table = rows(*command, "--seeds", "1,2")
    winner, untuned = table[0], next(row for row in table if row["trial"] == 0)
    assert (winner["state"], untuned["state"], len(table)) == ("winner", "finalist", 7)
    assert winner["fresh_cost"] < untuned["fresh_cost"] / 5
    seeds = [row["seed"] for row in rows("ls") if row["run"].endswith(f"trial {winner['trial']}")]
    assert seeds == [1, 2, 101, 102, 103]
    (preset,) = Path("runs").glob("*/*.toml")
    plan = make_plan(preset)
    assert plan.conditions[0].settings.lr_actor == winner["lr_actor"]
    assert not set(plan.seeds) & set(seeds)
    assert rows(*command, "--seeds", "1,2") == table
    lac("run", "--preset", preset)


def test_failing_episodes_never_win_on_a_low_cost():
    # A near wall ends each episode at once, for next to no cost.
    table = rows(*study("env_kwargs.wall = [1e-9, 1e9]", 6, env_kwargs={"wall": 1e-8}))
    assert table[0]["state"] == "winner" and table[0]["env_kwargs.wall"] == 1e9
    assert min(row["fresh_cost"] for row in table[1:3]) < table[0]["fresh_cost"] / 10
    assert [row["state"] for row in table[3:]] == ["repeat"] * 4
    said = lac(*study("env_kwargs.wall = [1e-9]", 1, env_kwargs={"wall": 1e-8}), status=1)
    assert "No winner" in said.stderr and len(list(Path("runs").glob("*/*.toml"))) == 1


def test_a_hopeless_trial_is_pruned_for_good_and_a_killed_study_goes_on():
    options = "--seeds", "1", "--at-once", "1"
    space = "env_kwargs.gain = { low = 0.01, high = 10, log = true }"
    command = *study(space, 3, env=f"{PLANTS}:Braked", epochs=8, lr_actor=1e-6), *options
    lac(*command)
    # A trial that was under way when the study was killed, and that drifts far faster than any.
    finished = record()
    hopeless = {"number": 4, "params": {"env_kwargs.gain": 10.0}}
    next(Path("runs").glob("*/study.json")).write_text(json.dumps([*finished, hopeless]))
    Path("brake").touch()
    command = *command[:6], 5, *options
    process = start(*command)
    wait_for(lambda: len(record()) == 6)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    killed = record()
    assert killed[4]["fate"] == "pruned" and killed[:4] == finished
    Path("brake").unlink()
    lac(*command)
    assert [trial["params"] for trial in record()] == [trial["params"] for trial in killed]
    lac("resume")
    (pruned,) = [row for row in rows("ls") if row["run"].endswith("trial 4")]
    assert pruned["state"] == "pruned" and pruned["epoch"] < 8


def test_trials_that_cannot_train_are_reported_and_the_rest_go_on():
    write_preset()
    Path("space.toml").write_text("buffer_size = [5, 1000]\nhorizon = [2, 9]")
    tuned = lac_core.tune("tiny.toml", 12, space="space.toml", seeds=[1], at_once=13)
    impossible = [row for row in tuned.rows if (row["buffer_size"], row["horizon"]) == (5, 9)]
    assert impossible and {row["state"] for row in impossible} == {"failed"}
    assert tuned.preset.exists()


def test_a_study_with_no_trial_that_trains_is_an_error():
    assert "gian" in lac(*study("env_kwargs.gian = [1, 2]", 2), status=2).stderr
    assert not Path("runs").exists()
    said = lac(*study("env_kwargs.sign = [-1]", 1), "--seeds", "1", status=1).stderr
    assert "No trial could be trained" in said and "cost is negative" in said


def test_the_default_space_is_table_b1_less_what_is_fixed_or_unused():
    space = load_space(DEFAULT_SPACE, lambda changes: None).distributions
    assert len(space) == 11
    assert (space["batch_size"].low, space["batch_size"].high, space["gamma"].step) == (
        32,
        512,
        0.01,
    )
    searched = Study("grn-sac", {"batch_size": 64}, None, None, "runs").space.distributions
    assert space.keys() - searched.keys() == {"alpha3", "lr_lambda", "batch_size"}
    assert not folders()


def test_a_space_as_people_save_it_means_the_same():
    clean = loaded(f"{RATES}\nalpha3 = [0.1, 0.2]\nbuffer_size = {{ low = 1000, high = 9000 }}")
    text = 'alpha3="0.1:0.2:0.1" # é\r\n[lr_actor]\r\nlow=0.00001\r\nhigh=0.01\r\nlog=true\r\n'
    text += "[buffer_size]\r\nlow=1e3\r\nhigh=9_000"
    assert loaded(text.encode("utf-8-sig")) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no setting"),
        ("lr_actr = [0.1]", "Did you mean lr_actor"),
        ("alpha3 = 0.2", "fix it with --set"),
        ("alpha3 = { min = 0, max = 1 }", "has the key"),
        ('alpha3 = { low = "0", high = 1 }', "without quotes"),
        ("alpha3 = { low = 1, high = 0.5 }", "below high"),
        ("alpha3 = { low = 0, high = 1, log = true }", "above 0"),
        ("alpha3 = { low = 0,1, high = 1 }", "decimal comma"),
        ("gamma = { low = 0.5, high = 2 }", "gamma = 2 is not allowed"),
        ("epochs = { low = 1.5, high = 4 }", "whole numbers"),
        ("actor = [64, 128]", "a list"),
        ('env = ["Pendulum-v1"]', "what the cost means"),
    ],
)
def test_a_bad_space_is_refused_with_its_cause(text, message):
    with pytest.raises(lac_core.UsageError, match=message):
        loaded(text)


def test_pruning_goes_by_the_latest_report_and_by_finished_trials_alone():
    finished = [Trial(n, {}, Fate.DONE, reports={25: 10.0 * n, 50: 1.0 * n}) for n in (1, 2, 3)]
    failed = [Trial(n, {}, Fate.FAILED, reports={25: 900.0, 50: 900.0}) for n in (4, 5, 6, 7)]
    collapsed = Trial(8, {}, reports={25: 0.1, 50: 500.0})
    recovered = Trial(9, {}, reports={25: 500.0, 50: 2.0})
    assert is_behind(collapsed, finished + failed)
    assert not is_behind(recovered, finished + failed)
    assert not is_behind(collapsed, finished[:2] + failed)


def test_the_sampler_prefers_what_was_pruned_to_what_broke_down():
    study = SimpleNamespace(folder=Path(), space=loaded("alpha3 = { low = 0.0, high = 1.0 }"))
    trials = [Trial(0, {}, Fate.DONE, score=Score(1, 0, 1))]
    for step in range(15):
        broken = {"alpha3": 0.7 + step / 50}
        trials.append(Trial(len(trials), broken, Fate.FAILED, reports={25: 1.0, 50: 1.0}))
        trials.append(Trial(len(trials), {"alpha3": step / 50}, Fate.PRUNED, reports={25: 5.0}))
    save_trials(Path("study.json"), trials)
    search = Search(study, None, len(trials) - 1, print)
    search.run(at_once=1)
    assert max(search._ask().params["alpha3"] for _ in range(3)) < 0.5
