"""A filled-in form, its command and its saved preset all ask for the same runs."""

import shlex
from pathlib import Path

import pytest

from lac_core.config.plan import make_plan
from lac_core.config.request import Request
from lac_core.errors import UsageError

FIELDS = {
    "seeds": "3:5",
    "alpha3": "0.1,0.5",
    "actor": "32,32",
    "critic": "[8,4],[16,4]",
    "horizon": "inf",
    "env_kwargs": "pole_length=1.5, cart_mass = 1, 2",
}


def runs_of(plan):
    return [condition.settings for condition in plan.conditions], plan.seeds


def test_several_values_sweep_but_a_list_of_widths_does_not():
    assert Request("cartpole-alpha0.1", FIELDS).changes() == (
        {"actor": "32,32", "horizon": "inf", "env_kwargs.pole_length": "1.5"},
        {"alpha3": "0.1,0.5", "critic": "[8,4],[16,4]", "env_kwargs.cart_mass": "1, 2"},
    )


@pytest.mark.parametrize("base", ["cartpole-alpha0.1", "my files/base.toml", "presets/base.toml"])
def test_a_saved_preset_gives_the_same_runs(base):
    if "/" in base:
        Path(base).parent.mkdir()
        Path(base).write_text('extends = "cartpole-alpha0.1"\nepochs = 7')
    request = Request(base, FIELDS)
    assert runs_of(make_plan(request.save("mine"))) == runs_of(request.plan())
    with pytest.raises(UsageError, match="exists"):
        request.save("mine")


def test_the_command_survives_a_shell():
    request = Request("grn-sac", {"env": "my $plant;.py:P", "jobs": "2"})
    assert shlex.split(request.command(Path.cwd() / "my runs")) == [
        *("lac", "run", "--preset", "grn-sac", "--set", "env=my $plant;.py:P"),
        *("--jobs", "2", "--out", "my runs"),
    ]


def test_each_mistake_is_laid_at_its_own_field():
    typed = {"epochs": "many", "gamma": "0.9", "seeds": "x", "jobs": "0", "env_kwargs": "oops"}
    mistakes = Request("grn-sac", typed).mistakes()
    assert mistakes.keys() == typed.keys() - {"gamma"}
    assert "many" in mistakes["epochs"] and "NAME=VALUE" in mistakes["env_kwargs"]
    assert "[A, B]" in Request("grn-alpha0.2", {"alpha3": "1,2"}).mistakes()["alpha3"]
    assert Request("no-such", {"epochs": "3"}).mistakes().keys() == {""}
