import pytest

from lac_core.config.plan import make_plan, resolved_document
from lac_core.config.presets import catalogue, load_preset, toml_text
from lac_core.errors import UsageError

# Staa (2024), as run for its tables: environment, epochs, LAC's critic, final rate ÷ initial.
TASKS = {
    "cartpole": ("lac/CartPole-v0", 489, (64, 64, 16), 1e-6),
    "grn": ("lac/GRN-v0", 49, (256, 256, 16), 1e-5),
    "compgrn": ("lac/CompGRN-v0", 98, (256, 256, 16), 1e-5),
    "fetch": ("lac/FetchReach-v0", 147, (64, 64, 16), 3.33e-6),
    "fetch-inf": ("lac/FetchReach-v0", 147, (64, 64, 16), 3.33e-6),
}
COMMON = {"actor": (256, 256), "batch_size": 256, "buffer_size": 10**6, "steps_per_epoch": 2048}
COMMON |= {"lr_actor": 1e-4, "lr_beta": 1e-4, "lr_critic": 3e-4, "lr_decay": "step"}
COMMON |= {"update_after": 1000, "update_every": 100, "test_episodes": 10, "test_every": 1}
COMMON |= {"gamma": 0.995, "tau": 0.005, "target_entropy": "auto", "critic_actions": "env"}
COMMON |= {"cost_transform": "none", "obs_scaling": "fixed", "obs_scale": (), "env_kwargs": {}}
LAC = {"algo": "lac", "update_ratio": 0.8, "beta0": 2, "lambda0": 0.99, "lr_lambda": 3e-4}
SAC = {"algo": "sac", "update_ratio": 0.5, "beta0": 1, "critic": (256, 256), "horizon": "inf"}

FILE = """# Réglages
description = "Mon pendule, déjà stable"
extends = "grn-fast"
epochs = 7
[sweep]
alpha3 = [0.5, 1.0]
"""


def settings_of(preset, **changes):
    return [condition.settings for condition in make_plan(preset, changes).conditions]


@pytest.mark.parametrize("task", TASKS)
def test_thesis_presets_hold_the_thesis_settings(task):
    env, epochs, critic, final = TASKS[task]
    shared = COMMON | {"env": env, "epochs": epochs, "lr_final_ratio": final}
    lac = shared | LAC | {"critic": critic, "horizon": "inf" if "inf" in task else 5}
    wanted = {f"{task}-alpha{n / 10}": lac | {"alpha3": n / 10} for n in range(1, 16)}
    if "inf" not in task:
        wanted[f"{task}-sac"] = shared | SAC
    for name, expected in wanted.items():
        plan = make_plan(name)
        assert plan.seeds == (78456, 48104, 567, 3658, 234)
        assert plan.conditions[0].settings.model_dump(include=set(expected)) == expected


def test_every_preset_printed_in_full_gives_the_same_runs(tmp_path):
    for name in catalogue():
        file = tmp_path / "copy.toml"
        file.write_text(toml_text(resolved_document(load_preset(name))))
        assert [s.in_use() for s in settings_of(file)] == [s.in_use() for s in settings_of(name)]
        assert make_plan(file).seeds == make_plan(name).seeds


@pytest.mark.parametrize("name", ["GRN-Alpha0.20", " grn_alpha.2"])
def test_names_as_people_type_them(name):
    assert load_preset(name).name == "grn-alpha0.2"


@pytest.mark.parametrize(
    "content",
    [FILE.encode("utf-8-sig"), FILE.replace("\n", "\r\n").encode(), FILE.rstrip().encode()],
)
def test_files_as_people_save_them(tmp_path, content):
    file = tmp_path / "mes réglages.toml"
    file.write_bytes(content)
    assert [(s.epochs, s.alpha3) for s in settings_of(file)] == [(7, 0.5), (7, 1.0)]
    assert load_preset(file).description == "Mon pendule, déjà stable"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"epochs = 3\nalpha3 = 0,2\n", r"bad\.toml, line 2: .*\n.*decimal comma"),
        ("algo = “sac”".encode(), r"bad\.toml, line 1: .*\n.*straight"),
        ("epochs\N{NO-BREAK SPACE}= 3".encode(), "no-break space"),
        (FILE.encode("utf-16"), "not UTF-8"),
        (b"epoch = 3", r"bad\.toml: Unknown setting 'epoch'. Did you mean epochs"),
        (b'extends = "bad.toml"', "extends itself"),
        (b'extends = "grn-fsat"', "Did you mean grn-fast"),
        (b"#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=range(8),
)
def test_broken_files_name_the_cause(tmp_path, content, message):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        make_plan(tmp_path / "bad.toml")


def test_settings_of_one_environment_do_not_leak_into_another():
    plan = make_plan("grn-fast", {"env": "Pendulum-v1"})
    assert plan.conditions[0].settings.obs_scale == ()
    assert "obs_offset, obs_scale" in plan.notes[0]
    assert settings_of("grn-fast", env="lac/GRN-v0") == settings_of("grn-fast")


def test_a_plant_file_is_found_beside_its_preset(tmp_path):
    (tmp_path / "mine.toml").write_text('env = "rig/plant.py:Rig"')
    assert settings_of(tmp_path / "mine.toml")[0].env == f"{tmp_path}/rig/plant.py:Rig"
