"""Take `lac-log` apart. Each variant has three tries on the tuning plants, then fresh seeds."""

import json
import math
import sys
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from torch import Tensor

from lac_core.config.architecture import smooth_network
from lac_core.config.plan import make_plan
from lac_core.learners.kernels.mlp import Mlp, tune_process
from lac_core.learners.learner import Learner
from lac_core.learners.log_lac import LogLac
from lac_core.networks.layers import Floats, Network, Silu
from lac_core.plants.check import check_plant
from lac_core.plants.source import PlantSource
from lac_core.reports.tables.formats import Row
from lac_core.training.trainer import Trainer
from lac_envs import Model
from studies.bench import SEEDS, Bench
from studies.plants.judge import judge
from studies.plants.models import HELD_OUT, TUNING
from studies.plants.regulation import env_of

TUNING_SEED = 101
Changes = dict[str, Any]


class PlainErrors(LogLac):
    def _level(self, value: Tensor) -> Tensor:
        return value


class OrdinaryPlain(PlainErrors):
    """The critic has one output, and knows nothing of the target. The actor still does."""

    def _architectures(
        self, obs_size: int, action_size: int, trim: Floats | None
    ) -> tuple[Network, Network]:
        actor, _ = super()._architectures(obs_size, action_size, trim)
        sizes = obs_size + action_size, *self.settings.critic[:-1], 1
        return actor, smooth_network(sizes, Silu())


class OrdinaryLog(OrdinaryPlain):
    """That output is the value's logarithm."""

    _level = LogLac._level

    def values(self, critic: Mlp, obs: Tensor, action: Tensor, *, train: bool = False) -> Tensor:
        return super().values(critic, obs, action, train=train).clamp(max=30).exp()


class Variant(NamedTuple):
    learner: type[Learner] | None
    changes: Changes
    tries: Sequence[Changes]


_RATES = [{"lr_actor": 1e-3 * factor, "lr_critic": 3e-3 * factor} for factor in (1 / 3, 1, 3)]
VARIANTS = {
    "lac-log": Variant(None, {}, _RATES),
    "no target": Variant(None, {"use_target": False}, _RATES),
    "plain errors": Variant(PlainErrors, {}, _RATES),
    "ordinary critic": Variant(OrdinaryLog, {}, _RATES),
    "ordinary critic, plain errors": Variant(OrdinaryPlain, {}, _RATES),
    # The others find γ from the plant, so SAC's tries go to that.
    "SAC": Variant(None, {"algo": "sac"}, [{"gamma": gamma} for gamma in (0.9, 0.97, 0.99)]),
}


def ablation(bench: Bench) -> None:
    tune_process()
    tuning, final = [], []
    for name, variant in VARIANTS.items():
        members = [(tried, TUNING_SEED) for tried in variant.tries]
        rows = [row for plant in TUNING for row in _rows(bench, name, plant, members)]
        losses = [fmean(map(_loss, rows[place :: len(members)])) for place in range(len(members))]
        members = [(variant.tries[losses.index(min(losses))], seed) for seed in SEEDS]
        tuning += rows
        final += [row for plant in HELD_OUT for row in _rows(bench, name, plant, members)]
    bench.save("ablation-tuning", tuning)
    bench.save("ablation", final)


def _loss(row: Row) -> float:
    """The logarithm of the cost ratio. Losing every episode counts as a ratio of e¹⁰."""
    return float(math.log(row["cost_ratio"] or 1) + 10 * row["failures"] / row["episodes"])


def _rows(
    bench: Bench, name: str, plant: type[Model], members: Sequence[tuple[Changes, int]]
) -> list[Row]:
    """They are kept with the runs, so that an interrupted study goes on."""
    kept = bench.out / f"ablation, {name}, {plant.__name__}.json"
    if not kept.exists():
        print(f"Training {name} on {plant.__name__}", file=sys.stderr)
        rows = [
            {"variant": name, "plant": plant.__name__, "seed": seed, "try": _label(tried)} | scores
            for (tried, seed), scores in zip(
                members, _trained(VARIANTS[name], plant, members), strict=True
            )
        ]
        bench.out.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(rows))
    return list(json.loads(kept.read_text()))


def _trained(
    variant: Variant, plant: type[Model], members: Sequence[tuple[Changes, int]]
) -> list[Row]:
    shared = variant.changes | {"env": env_of(plant)}
    settings = [make_plan("general", shared | tried).conditions[0].settings for tried, _ in members]
    # Checking a plant uses its source up.
    checked, source = (PlantSource.in_project(settings[0].in_use()) for _ in range(2))
    profile, seeds = check_plant(checked, 1).profile, [seed for _, seed in members]
    assert profile
    trainer = Trainer(settings, seeds, source, profile, learner=variant.learner)
    for _ in trainer.work():
        pass
    trainer.close()
    policies = [trainer.policy(member) for member in range(len(members))]
    is_ordinary = variant.learner in (OrdinaryPlain, OrdinaryLog)
    has_lyapunov = policies[0].has_lyapunov and not is_ordinary
    return [
        judge(plant(), each.act, each.lyapunov_of_rows if has_lyapunov else None)
        for each in policies
    ]


def _label(changes: Changes) -> str:
    return " ".join(f"{name}={value:.3g}" for name, value in changes.items())
