"""Make a controller that is not trained, from a run's settings and its plant."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from lac_core.config.algorithms import traits
from lac_core.config.presets import is_onnx, short_env, split_plant_file
from lac_core.controllers.imported import Imported
from lac_core.controllers.onnx_policy import onnx_policy
from lac_core.controllers.policy import Floats
from lac_core.errors import LacError, UsageError
from lac_core.plants.dynamics import NotLinearisableError
from lac_core.plants.episodes import Controller, Episodes
from lac_core.plants.make import describe, load_callable, make_env
from lac_core.plants.profile import PlantProfile
from lac_core.plants.project.manifest import Manifest, normalised
from lac_core.plants.project.scope import Scope
from lac_core.plants.setup import PlantSetup
from lac_core.plants.source import PlantSource
from lac_envs import ModelError

Settings = Mapping[str, Any]
#: Unlike the size of any usual observation or action, so that a transposed answer shows.
_TRIED_EPISODES, _TRIED_STEPS = 13, 20


def build_controller(settings: Settings, setup: PlantSetup, imported: Scope) -> Controller:
    """Raises `UsageError` if it does not suit the plant. `imported` holds its own files."""
    if settings["algo"] not in _BUILDERS:
        raise UsageError(
            f"This lac cannot make a controller of algo={settings['algo']}. Upgrade it."
        )
    with _explained(settings, setup):
        return _BUILDERS[settings["algo"]](settings, setup, imported)


def try_out(
    settings: Settings, source: PlantSource, profile: PlantProfile
) -> Manifest | str | None:
    """Why the algorithm cannot suit the plant; or else the files of an imported controller."""
    try:
        with contextlib.closing(source.scope):
            setup = PlantSetup.of(source, profile)
            if "controller" in settings:
                return _try_imported(settings, setup)
            _try_design(settings, setup)
    except LacError as error:
        return str(error)
    return None


def _try_design(settings: Settings, setup: PlantSetup) -> None:
    from lac_core.controllers.lqr import lqr_designs

    with _explained(settings, setup):
        if traits(settings["algo"]).trains:
            with setup.model() as model:
                model.whole_graph()
        elif _BUILDERS[settings["algo"]] is _lqr:
            # Choosing among the designs cannot fail, and may take long.
            lqr_designs(setup)
        else:
            build_controller(settings, setup, setup.source.scope)


def _try_imported(settings: Settings, setup: PlantSetup) -> Manifest:
    """It plays a few steps, so that the files which it reads at first use are found too."""
    home = str(_file_of(settings["controller"]).parent)
    manifest = Manifest(home, str(normalised(Path())), role="controller")
    with contextlib.closing(Scope(manifest, late=False)) as scope:
        controller, size = (
            build_controller(settings, setup, scope),
            min(_TRIED_EPISODES, setup.slots),
        )
        with setup.batch(size) as envs:
            episodes = Episodes(envs, controller, range(size))
            for _ in range(_TRIED_STEPS):
                if episodes.running.any():
                    episodes.step()
        return scope.manifest


@contextlib.contextmanager
def _explained(settings: Settings, setup: PlantSetup) -> Iterator[None]:
    refusal = f"algo={settings['algo']} does not suit {setup.name}"
    try:
        yield
    except NotLinearisableError as why:
        raise UsageError(f"{refusal}: {why}. Leave it out, or see docs/baselines.md.") from None
    except ModelError as error:
        raise UsageError(f"{refusal}. {Scope.as_in_the_project(str(error))}") from None


def _lqr(settings: Settings, setup: PlantSetup, imported: Scope) -> Controller:
    from lac_core.controllers.lqr import design_lqr

    return design_lqr(setup)


def _mpc(settings: Settings, setup: PlantSetup, imported: Scope) -> Controller:
    from lac_core.controllers.mpc import Mpc

    horizon = settings["mpc_horizon"]
    with setup.model() as model:
        return Mpc(model, None if horizon == "auto" else horizon)


def _pd(settings: Settings, setup: PlantSetup, imported: Scope) -> Controller:
    from lac_core.controllers.panda_pd import Gains, OperationalSpacePd
    from lac_envs.mujoco.panda.env import PandaEnv

    with setup.source.scope:
        panda = make_env(setup.source).unwrapped
    if not isinstance(panda, PandaEnv):
        raise UsageError(
            f"algo=pd is the baseline of the Panda's reaching and tracking, not of {setup.name}. "
            "Use algo=lqr, or `lac import` a controller of your own."
        )
    return OperationalSpacePd(panda, Gains(*settings["pd_gains"]))


def _imported(settings: Settings, setup: PlantSetup, scope: Scope) -> Controller:
    path, name = _file_of(settings["controller"]), short_env(settings["controller"])
    if is_onnx(path.name):
        return onnx_policy(settings, setup.profile, scope)

    def guarded(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            with scope:
                return function(*arguments)
        except LacError:
            raise
        except (Exception, SystemExit) as error:
            raise UsageError(f"{name} raised {describe(error)}.{hint}") from None

    def act(obs: Floats) -> Any:
        return guarded(function, obs)

    hint = ""
    function = guarded(load_callable, scope, path, name.partition(":")[2])
    hint = f" It is given observations of shape [episode, {setup.profile.obs_size}]."
    return Imported(name, act, setup.profile.actions, settings["controller_actions"] == "unit")


def _file_of(controller: str) -> Path:
    if is_onnx(controller):
        return Path(controller)
    if named := split_plant_file(controller):
        return named[0]
    if not controller:
        raise UsageError("Name what to import: `lac import FILE.onnx`, or file.py:function.")
    raise UsageError(
        f"Cannot import {controller!r:.200}. Give FILE.onnx or file.py:function. docs/baselines.md "
        "shows how to export a policy of Stable-Baselines3."
    )


_BUILDERS: dict[str, Callable[[Settings, PlantSetup, Scope], Controller]] = {
    "lqr": _lqr,
    "mpc": _mpc,
    "pd": _pd,
    "imported": _imported,
}
