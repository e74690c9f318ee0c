"""The one training loop: step, update in bursts, test after each epoch."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from lac_core.config.algorithms import traits
from lac_core.config.schema import Settings
from lac_core.config.workload import Workload, discount, held_steps, rate_factor, updates_by
from lac_core.controllers.policy import Policy
from lac_core.controllers.trained import trained_policy
from lac_core.learners.actor import Actor
from lac_core.learners.learner import Learner
from lac_core.learners.losses import LEARNERS, Lac
from lac_core.networks.evaluate import evaluate
from lac_core.networks.layers import Floats, Normalise, into_box
from lac_core.plants.batch import Fault
from lac_core.plants.episodes import Feedback
from lac_core.plants.profile import PlantProfile
from lac_core.plants.source import PlantSource
from lac_core.snapshot import Snapshot
from lac_core.training.accelerator import DeviceActor, GraphedBursts
from lac_core.training.active_members import ActiveMembers
from lac_core.training.bursts import Bursts
from lac_core.training.collector import Collector, Sampler
from lac_core.training.explorer import Explorer
from lac_core.training.replay import PricedReplay, Replay
from lac_core.training.scaling import ObsScaling
from lac_core.training.streams import Purpose, generator
from lac_core.training.testing import Testing, Tests
from lac_core.training.view import View, known_target


class Trainer:
    """Trains members in lockstep. Each gets the result that it would get alone."""

    def __init__(
        self,
        members: Sequence[Settings],
        seeds: Sequence[int],
        source: PlantSource,
        profile: PlantProfile,
        device: str = "cpu",
        learner: type[Learner] | None = None,
    ) -> None:
        """`learner` stands in for the algorithm's own, as in an ablation."""
        self.settings = settings = members[0]
        self._seeds, self._profile, count = seeds, profile, len(seeds)
        self._box = profile.actions.limits()
        self._into_box = into_box(*self._box)
        workload = Workload(settings, profile.obs_size, profile.action_size)
        self.active_members = ActiveMembers(count)
        self._tests = Tests(source, profile, seeds, settings.test_episodes)

        sizes = count, workload.replay_rows, profile.obs_size, profile.action_size
        self.replay: Replay
        self._scaling: ObsScaling
        collector: type[Collector]
        chooses_view = traits(settings.algo).chooses_view
        target = known_target(settings, self._tests.envs) if chooses_view else None
        gammas = [discount(member, profile.horizon, bool(target)) for member in members]
        if chooses_view:
            transitions = profile.horizon / held_steps(settings, profile.horizon)
            self.replay, collector = PricedReplay(*sizes), Explorer
            self._scaling = View(members, self.replay, target, transitions, gammas)
        else:
            horizon = 1 if settings.horizon == "inf" else settings.horizon
            self.replay, collector = Replay(*sizes, horizon), Sampler
            self._scaling = ObsScaling(settings, count, profile.obs_size)
        members = [
            member.model_copy(update={"gamma": gamma})
            for member, gamma in zip(members, gammas, strict=True)
        ]
        self._collector = collector(
            members, seeds, source, profile, self.replay, self.active_members
        )
        self.learner = (learner or LEARNERS[settings.algo])(
            members,
            profile.obs_size,
            self._box,
            [generator(seed, Purpose.WEIGHTS) for seed in seeds],
            torch.device(device),
            target.unit_action(*self._box) if target else None,
        )
        self._on_gpu = device == "cuda"
        bursts = GraphedBursts if self._on_gpu else Bursts
        self._bursts = bursts(self.learner, self.replay, self._scaling, seeds, workload)

        self.epochs = self.updates = 0
        #: For each member, one row of metrics an epoch.
        self.history: list[list[dict[str, Any]]] = [[] for _ in seeds]
        #: Sums of the metrics over this epoch's updates, and of the cost over its steps.
        self._update_sums: dict[str, Floats] = {}
        self._cost_sum = np.zeros(count)
        self._started_at = np.full(count, time.monotonic())

    @property
    def steps(self) -> int:
        return self.replay.steps

    @property
    def finished(self) -> bool:
        return self.epochs == self.settings.epochs

    def work(self) -> Iterator[None]:
        """Train, yielding at short intervals. A snapshot taken at any yield resumes exactly."""
        settings = self.settings
        if self.steps == 0:
            for member in self.active_members.present():
                self._collector.begin(member)
        actor = self._actor()
        while not self.finished and self.active_members.active.any():
            due = updates_by(settings, self.steps)
            if self.updates < due:
                self._update(min(self._bursts.chunk, due - self.updates))
                if self.updates == due:
                    actor = self._actor()
            elif self.steps == (self.epochs + 1) * settings.steps_per_epoch:
                yield from self._end_epoch(actor)
            else:
                self._scaling.observe(self._collector.copies.obs, self.steps + 1)
                self._cost_sum += self._collector.step(actor)
            yield

    def close(self) -> None:
        self._collector.copies.envs.close()
        self._tests.envs.close()

    def _actor(self) -> Actor:
        scaling = Normalise(self._scaling.offset, self._scaling.scale)
        size = self._profile.action_size
        if self._on_gpu:
            return DeviceActor(scaling, (), self._into_box, size, self.learner.actor)
        return Actor(scaling, self.learner.actor.network(), self._into_box, size)

    def _update(self, count: int) -> None:
        if isinstance(self._scaling, View):
            self._scaling.look(self.steps, self._lyapunov)
            self.learner.set_discounts(self._scaling.gammas.ravel().tolist())
        else:
            self._scaling.refresh(self.steps)
        self.learner.set_rate_factor(rate_factor(self.settings, self.steps))
        metrics = self._bursts.run(count, self.active_members.present())
        self.updates += count
        for name, values in sorted(metrics.items(), key=lambda item: item[0] != "critic_loss"):
            # Summed one by one, so that the size of a chunk cannot change the rounding.
            before = self._update_sums.get(name, np.zeros(values.shape[1]))
            self._update_sums[name] = np.vstack([before, values]).cumsum(0)[-1]
            for update, member in np.argwhere(
                ~np.isfinite(values) & self.active_members.active
            ).tolist():
                cause = (
                    f"{name} is {values[update, member]}. Lower the learning rates, or scale the "
                    "inputs and the cost (obs_scaling, cost_scale, cost_transform)."
                )
                self.active_members.fail(
                    member, f"In the updates after step {self.steps:,}", Fault(cause)
                )

    def _end_epoch(self, actor: Actor) -> Iterator[None]:
        settings, epoch = self.settings, self.epochs + 1
        tests = yield from self._test(actor, epoch)
        updates = self.updates - updates_by(settings, self.steps - settings.steps_per_epoch)
        means = {name: total / updates for name, total in sorted(self._update_sums.items())}
        if isinstance(self.learner, Lac) and not means:
            means["lambda"] = self.learner.multiplier().flatten().cpu().numpy()
        if isinstance(self._scaling, View):
            means["gamma"] = self._scaling.gammas.ravel()
        means["train_step_cost"] = self._cost_sum / settings.steps_per_epoch
        for member in self.active_members.present():
            self.history[member].append(
                {"epoch": epoch, "steps": self.steps, "updates": self.updates}
                | {"seconds": round(self._seconds(member), 3), **tests[member]}
                | {name: float(values[member]) for name, values in means.items()}
            )
        self.epochs, self._update_sums = epoch, {}
        self._cost_sum[:] = 0

    def _test(self, actor: Actor, epoch: int) -> Testing:
        count, when = len(self._seeds), f"In the test after step {self.steps:,}"

        def act(obs: Floats) -> Floats:
            return actor.in_env_units(actor.unit_action(obs.reshape(count, -1, obs.shape[1])))

        def lyapunov(obs: Floats) -> Floats:
            return self._lyapunov(evaluate((actor.scaling,), obs))

        watched = lyapunov if self.learner.traits.has_lyapunov else None
        return self._tests.after_epoch(
            Feedback(act), watched, self.settings, epoch, self.active_members, when
        )

    def _lyapunov(self, scaled: Floats) -> Floats:
        """L [member, row] of scaled observations [member, row, entry]."""
        return (
            self.learner.lyapunov(torch.from_numpy(scaled).to(self.learner.device).mT).cpu().numpy()
        )

    def _seconds(self, member: int) -> float:
        return float(time.monotonic() - self._started_at[member])

    def policy(self, member: int) -> Policy:
        """One member's controller as it is now."""
        learner, copies = self.learner, self.learner.critic.copies
        lyapunov = range(copies) if learner.traits.has_lyapunov else ()
        units = self._scaling.into_cost_units(member)
        return trained_policy(
            Normalise(
                self._scaling.offset[member, 0].copy(), self._scaling.scale[member, 0].copy()
            ),
            learner.actor.network(member),
            [learner.critic.network(member * copies + copy) + units for copy in lyapunov],
            self._profile.observations,
            self._profile.actions,
            critics_see_env_units=learner.critics_see_env_units,
        )

    def snapshot(self, member: int) -> Snapshot:
        """All of one member's state but its replay: arrays, and plain data."""
        arrays, episodes = self._collector.copies.snapshot(member)
        arrays |= self.learner.state(member)
        arrays |= {name: array[member] for name, array in self._arrays().items()}
        return arrays, episodes | {
            "position": [self.steps, self.updates, self.epochs],
            "seconds": self._seconds(member),
            "streams": [rng.bit_generator.state for rng in self._streams(member)],
            "cost_sum": float(self._cost_sum[member]),
            "update_sums": {name: float(sums[member]) for name, sums in self._update_sums.items()},
            "history": self.history[member],
        }

    def restore(self, snapshots: Sequence[Snapshot]) -> None:
        """Take up snapshots of one position, a member each. Then fill `replay`, and `resume`."""
        self.replay.steps, self.updates, self.epochs = snapshots[0][1]["position"]
        for member, (arrays, data) in enumerate(snapshots):
            self.learner.restore(member, arrays)
            for name, array in self._arrays().items():
                array[member] = arrays[name]
            for rng, state in zip(self._streams(member), data["streams"], strict=True):
                rng.bit_generator.state = state
            for name, total in data["update_sums"].items():
                self._update_sums.setdefault(name, np.zeros(len(snapshots)))[member] = total
            self._cost_sum[member] = data["cost_sum"]
            self._started_at[member] = time.monotonic() - data["seconds"]
            self._collector.copies.restore(member, arrays, data)
            self.history[member] = data["history"]

    def resume(self) -> list[int]:
        """Bring the environments to the restored state. Returns the members where that failed."""
        return [] if self.finished else self._collector.resume()

    def _arrays(self) -> dict[str, Floats]:
        return self._scaling.arrays() | self._collector.arrays()

    def _streams(self, member: int) -> list[np.random.Generator]:
        streams = self._collector.rngs, self._bursts.replay_rngs, self._bursts.noise_rngs
        return [rngs[member] for rngs in streams]
