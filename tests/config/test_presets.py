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


def varied(preset, base):
    """How each condition of a preset differs from a base preset."""
    usual = settings_of(base)[0].model_dump()
    found = [settings.model_dump() for settings in settings_of(preset)]
    return [{key: value for key, value in each.items() if value != usual[key]} for each in found]


@pytest.mark.parametrize("task", TASKS)
def test_a_grid_and_a_comparison_are_the_single_conditions_together(task):
    singles = [settings_of(f"{task}-alpha{n / 10}")[0].in_use() for n in range(1, 16)]
    sac = settings_of(f"{task.removesuffix('-inf')}-sac")[0].in_use()
    assert [s.in_use() for s in settings_of(f"{task}-grid")] == singles
    assert [s.in_use() for s in settings_of(f"{task}-lac-vs-sac")] == [*singles, sac]


@pytest.mark.parametrize(
    ("name", "tasks", "arms"),
    [
        ("ten-seeds", ["grn", "compgrn"], [{}]),
        ("long", ["grn"], [{"epochs": 98}]),
        ("lambda-rate", TASKS, [{}, {"lr_lambda": 1e-4}]),
        ("actor-size", TASKS, [{}, {"actor": (64, 64)}]),
        ("horizon", list(TASKS)[:4], [{}, {"horizon": 2}]),
        ("critic-size", ["compgrn"], [{}, {"critic": (64, 64, 16)}]),
    ],
)
def test_an_ablation_changes_one_thing_at_three_strictnesses(name, tasks, arms):
    strictnesses = [{"alpha3": 0.1}, {"alpha3": 0.3}, {}]
    for task in tasks:
        expected = [strictness | arm for strictness in strictnesses for arm in arms]
        assert varied(f"{task}-{name}", f"{task}-alpha1.0") == expected
        extra = (26000, 388389, 408660, 49672, 858762) if name == "ten-seeds" else ()
        assert make_plan(f"{task}-{name}").seeds == (78456, 48104, 567, 3658, 234, *extra)


@pytest.mark.parametrize("task", list(TASKS)[:4])
def test_the_sac_critics_and_the_code_of_han_et_al(task):
    critics = [(256, 256, 16)] if "grn" in task else [(256, 256, 16), (64, 64, 16)]
    assert varied(f"{task}-sac-critics", f"{task}-sac") == [{}, *({"critic": c} for c in critics)]
    han = {"horizon": 2, "actor": (64, 64), "lr_lambda": 1e-4}
    han |= {"critic": (64, 64, 16), "epochs": 49} if task == "compgrn" else {}
    assert varied(f"{task}-han", f"{task}-alpha0.1") == [han]


CASES = """extends = "grn-alpha1.0"
epochs = 7
sweep.alpha3 = [0.5, 1.0]
[cases.short]
horizon = 2
epochs = 3
[cases."my plant"]
extends = "_sac"
env = "plant.py:Rig"
"""


def test_cases_cross_with_sweeps_and_yield_to_what_comes_after(tmp_path):
    (file := tmp_path / "cases.toml").write_text(CASES)
    found = [(c.label, c.settings.horizon, c.settings.epochs) for c in make_plan(file).conditions]
    assert found == [("short alpha3=0.5", 2, 3), ("short alpha3=1.0", 2, 3), ("my plant", "inf", 7)]
    assert settings_of(file)[2].env == f"{tmp_path}/plant.py:Rig"
    assert {settings.epochs for settings in settings_of(file, epochs=9)} == {9}
    (child := tmp_path / "child.toml").write_text('extends = "cases.toml"\nepochs = 9')
    assert settings_of(child) == settings_of(file, epochs=9)
    (copy := tmp_path / "copy.toml").write_text(toml_text(resolved_document(load_preset(file))))
    assert [s.in_use() for s in settings_of(copy)] == [s.in_use() for s in settings_of(file)]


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
        (b'[[cases]]\nalgo = "sac"', r"each case as a table: \[cases.sac\]"),
        (b'[cases]\nalgo = "sac"', "each case as a table"),
        (b"[cases.a]\nseeds = [1]", "the case 'a' has seeds"),
        (b"[cases.a]\nepoch = 1", "Did you mean epochs"),
        (b'cases.a.extends = "bad.toml"', "extends itself"),
        (b"#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=range(13),
)
def test_broken_files_name_the_cause(tmp_path, content, message):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        make_plan(tmp_path / "bad.toml")


def test_settings_of_one_environment_do_not_leak_into_another():
    plan = make_plan("compgrn-fast", {"env": "Pendulum-v1"})
    assert plan.conditions[0].settings.obs_scale == ()
    assert "obs_offset, obs_scale" in plan.notes[0]
    assert settings_of("grn-fast", env="lac/GRN-v0") == settings_of("grn-fast")


def test_a_plant_file_is_found_beside_its_preset(tmp_path):
    (tmp_path / "mine.toml").write_text('env = "rig/plant.py:Rig"')
    assert settings_of(tmp_path / "mine.toml")[0].env == f"{tmp_path}/rig/plant.py:Rig"
