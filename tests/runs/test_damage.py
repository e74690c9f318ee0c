import json
import os
import shutil
from pathlib import Path

import pytest

import lac_core
from lac_core.config.schema import Settings
from lac_core.plants.profile import PlantProfile
from lac_core.plants.project.manifest import Manifest
from lac_core.plants.spaces import ActionBox, Numbers
from lac_core.store.identity import condition_id
from support.commands import (
    ENDLESS,
    epochs_written,
    folders,
    lac,
    outcome,
    rows,
    wait_for,
    write_preset,
)

# Without this capability, root obeys permissions as any user does.
AS_A_USER = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("finished")
    lac(*write_preset(home / "tiny.toml"), "--seeds=1,2", "--jobs=1", "--out", home / "runs")
    return home


@pytest.fixture
def victim(finished):
    """The first of two finished runs, in a copy of their folder."""
    shutil.copytree(finished, Path(), dirs_exist_ok=True)
    return folders()[0]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.safetensors")}


def test_a_torn_last_line_is_reported_and_resume_mends_it(victim):
    before, file = outcome(victim), victim / "metrics.jsonl"
    file.write_bytes(file.read_bytes()[:-20])
    done = lac("table", "--format=json")
    assert "holds 2 of 3 epochs, then a torn line" in done.stderr
    assert json.loads(done.stdout)[0]["seeds"] == 1
    lac("resume")
    assert outcome(victim) == before


@pytest.mark.parametrize("name", ["run.json", "config.toml"])
def test_a_damaged_run_hides_no_other(victim, name):
    (victim / name).write_bytes(b"\0\xff{")
    assert [row["state"] for row in rows("ls")] == ["done", "unreadable"]
    done = lac("table", "--format=json")
    assert f"{name} is damaged" in done.stderr and json.loads(done.stdout)[0]["seeds"] == 1


def test_repeating_the_command_rewrites_a_damaged_record(victim):
    before = outcome(victim)
    (victim / "run.json").write_text("")
    lac("run", "--preset=tiny.toml", "--seeds=1,2")
    assert [row["state"] for row in rows("ls")] == ["done", "done"]
    assert outcome(victim) == before


def test_a_damaged_checkpoint_is_refused_and_left_as_it_is(victim):
    (victim / "status.json").unlink()
    state = victim / "checkpoint" / "state.safetensors"
    flipped = bytearray(state.read_bytes())
    flipped[-5] ^= 1
    state.write_bytes(flipped)
    before = contents(victim), outcome(victim)
    assert "state.safetensors is damaged. Nothing was changed." in lac("resume", status=1).stderr
    assert (contents(victim), outcome(victim)) == before


def test_a_damaged_policy_is_refused(victim):
    os.truncate(victim / "policy.safetensors", 100)
    with pytest.raises(lac_core.StoreError, match="is damaged"):
        lac_core.load_policy(victim)


def test_a_newer_format_is_refused_by_name(victim):
    record = json.loads((victim / "run.json").read_text()) | {"format": 99}
    (victim / "run.json").write_text(json.dumps(record))
    for command in (["table", victim], ["resume", victim], ["run", "--preset=tiny.toml"]):
        assert "format version 99" in lac(*command, status=2).stderr
    assert json.loads((victim / "run.json").read_text()) == record


def test_a_read_only_folder_can_be_read_and_says_why_it_cannot_train(victim):
    for path in (Path("runs"), *Path("runs").rglob("*")):
        path.chmod(0o555)
    assert rows("table", prefix=AS_A_USER)[0]["seeds"] == 2
    refused = lac("run", "--preset=tiny.toml", "--seeds=3", status=2, prefix=AS_A_USER)
    assert "Permission denied" in refused.stderr and "writable" in refused.stderr


def test_a_full_disk_fails_the_run_and_spares_its_checkpoint():
    lac(*write_preset(), *ENDLESS, "--detach")
    (folder,) = folders()
    wait_for(lambda: epochs_written(folder))
    lac("stop")
    before = contents(folder)
    (folder / "checkpoint" / ".state.safetensors.tmp").symlink_to("/dev/full")
    failed = lac("resume", status=1, LAC_CHECKPOINT_SECONDS="0")
    assert "No space left on device. What was stored is intact." in failed.stderr
    assert contents(folder).items() >= before.items()

    reached = epochs_written(folder)
    lac("resume", "--detach")
    wait_for(lambda: epochs_written(folder) > reached)
    assert (folder / "log.txt").read_text().count("Training from step 0 ") == 1


def test_a_conditions_id_never_changes():
    """If it did, a repeated command would train its finished runs again."""
    plant = PlantProfile(Numbers([8]), ActionBox([3], [0] * 3, [1] * 3), 400, True, 0, 0, True)
    assert condition_id(Settings(env="lac/GRN-v0", alpha3=0.2), plant, Manifest()) == "fa506e8dafaf"
