"""The GPU's path: as much as a CPU can check, and the rest where there is a GPU."""

import numpy as np
import pytest
import torch

from lac_core.config.workload import Workload
from lac_core.learners.losses import LEARNERS
from lac_core.training import trainer as trainer_module
from lac_core.training.accelerator import DeviceActor, DeviceBursts
from lac_core.training.bursts import Bursts
from support.commands import ENDLESS, epochs_written, folders, lac, rows, wait_for, write_preset
from support.training import timeless, trained, weights

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
RECIPES = [
    {"horizon": 7, "buffer_size": 90, "update_ratio": 0.3, "obs_scaling": "running"},
    {"algo": "sac", "horizon": "inf", "huber": 2},
    {"algo": "latc", "horizon": "inf", "actor_states": "both", "buffer_size": 10},
    {"algo": "lac-log", "target_obs": [0], "target_action": [0], "copies": 3},
]


class Apart(DeviceBursts):
    """On a CPU, with memory of its own."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        for name in ("_rows", "_offset", "_scale"):
            setattr(self, name, getattr(self, name).clone())


class ApartWithTheHostsDraws(Apart):
    _draw = Bursts._draw


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_copy_of_the_replay_gives_the_same_batches(recipe, monkeypatch):
    shared = trained((1, 2, 3), **recipe)
    monkeypatch.setattr(trainer_module, "Bursts", ApartWithTheHostsDraws)
    apart = trained((1, 2, 3), **recipe)
    assert isinstance(apart._bursts, Apart)
    assert [weights(apart, m) for m in range(3)] == [weights(shared, m) for m in range(3)]


def test_draws_on_the_device_are_a_members_own_and_cover_the_settled_steps(monkeypatch):
    monkeypatch.setattr(trainer_module, "Bursts", Apart)
    group, alone = (trained(seeds, buffer_size=20) for seeds in ((1, 2), (2,)))
    assert weights(group, 1) == weights(alone) != weights(group, 0)
    assert alone._bursts._steps.unique().tolist() == list(alone.replay.settle(0))
    assert float(alone._bursts._noise.std()) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_burst_needs_no_value_from_the_device(recipe):
    # The meta device has shapes and no values: what a CUDA graph cannot record raises there.
    host = trained((1, 2), epochs=1, **recipe)
    members, rngs = [host.settings] * 2, np.random.default_rng(0).spawn(2)
    learner = LEARNERS[host.settings.algo](members, 1, host._box, rngs, torch.device("meta"))
    bursts = DeviceBursts(
        learner, host.replay, host._scaling, (1, 2), Workload(host.settings, 1, 1)
    )
    metrics = bursts._updates(3)
    assert {(values.device.type, values.shape) for values in metrics.values()} == {("meta", (3, 2))}


def test_acting_through_the_learners_network_gives_the_same_actions():
    trainer = trained((1, 2), env="lac/GRN-v0", max_episode_steps=20, obs_scaling="running")
    host = trainer._actor()
    device = DeviceActor(host.scaling, (), host.into_box, 3, trainer.learner.actor)
    obs = trainer.replay.rows[:, :5, trainer.replay.obs]
    noise = np.random.default_rng(0).standard_normal((2, 5, 3), np.float32)
    np.testing.assert_allclose(device.unit_action(obs, noise), host.unit_action(obs, noise), 1e-4)


@needs_gpu
@pytest.mark.parametrize("recipe", RECIPES)
def test_graphs_learn_what_plain_launches_learn(recipe, monkeypatch):
    graphed = trained((1, 2), device="cuda", **recipe)
    assert graphed._bursts._graphs
    monkeypatch.setattr(trainer_module, "GraphedBursts", DeviceBursts)
    plain = trained((1, 2), device="cuda", **recipe)
    for ours, theirs in zip(graphed.history, plain.history, strict=True):
        assert timeless(ours) == [pytest.approx(row, 1e-3, 1e-5) for row in timeless(theirs)]


@needs_gpu
def test_a_sweep_is_one_batch_on_a_gpu_and_resumes_on_a_cpu(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweep = "--sweep", "alpha3=0.1:1:0.1", "--seeds", "1,2"
    lac(*write_preset(), *ENDLESS, *sweep, "--device", "cuda", "--detach")
    try:
        wait_for(lambda: epochs_written(folders()[0]) > 2)
        lac("stop")
        assert "(cuda, one of 20 " in (folders()[0] / "log.txt").read_text()
        reached = rows("ls")[0]["epoch"]
        lac("resume", folders()[0], "--detach")
        wait_for(lambda: epochs_written(folders()[0]) > reached + 2)
    finally:
        lac("stop")
