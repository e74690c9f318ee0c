import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lac_core
from support.commands import folders, lac, outcome, rows, write_preset

GRN = ("run", "--preset", "grn-fast")


def test_run_prints_rows_alone_on_standard_output_and_repeats_exactly():
    command = write_preset(env="lac/GRN-v0", seeds=[3, 4])
    done = lac(*command, "--format=json")
    (row,) = json.loads(done.stdout)
    assert row == rows("table")[0] == lac_core.table()[0]
    assert (row["env"], row["algo"], row["alpha3"], row["seeds"]) == ("lac/GRN-v0", "lac", 1, 2)
    assert re.search(r"^tiny seed 4: done, epoch 3/3, cost \S+, λ \S+$", done.stderr, re.MULTILINE)
    assert "\x1b" not in done.stderr

    metrics, _ = outcome(folders()[0])
    assert rows("table", folders()[0], "--last=1")[0]["cost_mean"] == metrics[-1]["test_cost"]
    assert [(row["epoch"], row["steps"]) for row in metrics] == [(1, 100), (2, 200), (3, 300)]
    starts = {"text": "Test cost", "csv": "env,algo", "md": "| env", "latex": r"\begin{tabular}"}
    for form, start in starts.items():
        assert lac("table", "--format", form).stdout.startswith(start)

    record = json.loads((folders()[0] / "run.json").read_text())
    assert record["format"] == 2 and record["provenance"]["command"].startswith("lac run")
    assert {"torch", "mujoco", "lac"} <= record["provenance"]["versions"].keys()
    # A run's stored configuration is a preset, and one core gives what several gave.
    again = lac_core.train(folders()[0] / "config.toml", seeds="3,4", out="again", jobs=1)
    assert list(map(outcome, again)) == list(map(outcome, folders()))


def test_a_dry_run_lists_and_estimates_and_writes_nothing():
    done = lac(
        *GRN, "--sweep=alpha3=0.1:0.3:0.1", "--sweep=horizon=2,inf", "--dry-run", "--format=json"
    )
    listed = json.loads(done.stdout)
    assert len({(row["run"], row["seed"]) for row in listed}) == 3 * 2 * 5
    assert re.search(r"30 runs.*time \d.*memory [\d.]+ [MG]B, disk [\d.]+ MB", done.stderr)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "--preset", "grn-alpah0.2"), "Did you mean grn-alpha0.2?"),
        (("run", "--preset", "general"), "names no environment"),
        (("run", "--preset", "missing.toml"), "No such file"),
        ((*GRN, "--set", "alpha3=0,2"), "decimal comma"),
        ((*GRN, "--set", "alpha3"), "KEY=VALUE"),
        ((*GRN, "--set", "env=Pendulm-v1"), "Did you mean Pendulum-v1?"),
        ((*GRN, "--set", "env=CartPole-v1"), "discrete"),
        ((*GRN, "--set", "env_kwargs.colour=1"), "colour"),
        ((*GRN, "--set", "obs_scaling=fixed", "--set", "obs_scale=1,2"), "observes 8"),
        ((*GRN, "--jobs", "0"), "at least 1"),
        ((*GRN, "--device", "tpu"), "cpu or cuda"),
        (
            (*GRN, "--set=batch_size=65536", "--set=algo=sac", f"--set=critic={'4096,' * 8}"),
            "of memory",
        ),
        (
            (
                *GRN,
                "--set=epochs=9000",
                "--set=buffer_size=1e7",
                "--set=keep_buffer=true",
                "--seeds=1:10000",
            ),
            "of disk",
        ),
        (("table",), "There is no folder runs"),
    ],
)
def test_bad_input_exits_2_with_a_short_message_and_creates_nothing(arguments, message):
    done = lac(*arguments, status=2)
    assert message in done.stderr and len(done.stderr) < 600 and not done.stdout
    assert not list(Path().iterdir())


def test_the_catalogues():
    assert {"grn-alpha0.2", "fetch-sac", "general"} <= {row["name"] for row in rows("presets")}
    assert "alpha3 = 0.2\n" in lac("presets", "grn-alpha0.2").stdout
    assert "α₃ = 0.2" in lac("presets", PYTHONIOENCODING="latin-1").stdout
    sizes = {row["env"]: (row["observations"], row["actions"]) for row in rows("envs")}
    assert sizes["lac/GRN-v0"] == (8, 3)


def test_commands_that_only_read_load_no_heavy_library():
    lac(*write_preset())
    for arguments in (["--help"], ["presets"], ["ls"], ["table"], ["plot"], ["stop"]):
        script = "from lac_core.cli.app import main; main()"
        command = [sys.executable, "-X", "importtime", "-c", script, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        loaded = set(re.findall(r"\| +(\w+)", done.stderr))
        assert "typer" in loaded and not loaded & {"torch", "mujoco", "textual"}


def test_the_version_is_the_one_to_cite():
    version = lac("--version").stdout.split()[1]
    assert f"\nversion: {version}\n" in (Path(__file__).parents[2] / "CITATION.cff").read_text()


def test_the_shell_completes_preset_names_and_files():
    Path("grn-mine.toml").touch()
    typed = {
        "_LAC_COMPLETE": "complete_bash",
        "COMP_WORDS": "lac run --preset grn-",
        "COMP_CWORD": "3",
    }
    offered = lac(**typed).stdout.split()
    assert {"grn-fast", "grn-alpha0.2", "grn-mine.toml"} <= set(offered)
    assert all(name.startswith("grn-") for name in offered)


def test_a_long_label_keeps_what_is_swept_in_the_folders_name():
    fixed = "--set=after_failure=nothing", "--set=cost_transform=sqrt", "--set=obs_scaling=running"
    planned = rows(*write_preset(horizon="inf"), *fixed, "--sweep=alpha3=[0.1,1]", "--dry-run")
    assert ["_alpha3=0.1-" in row["path"] for row in planned] == [True, False]


def test_a_range_in_matlabs_order_is_refused():
    said = lac(*write_preset(), "--sweep", "alpha3=0.1:0.1:1", status=2).stderr
    assert "START:STOP:STEP" in said
