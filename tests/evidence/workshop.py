"""Run folders with policies that are written down, not trained."""

import itertools
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from lac_core.config.schema import validate
from lac_core.controllers.trained import trained_policy
from lac_core.networks.layers import Dense, Normalise, Relu, SumOfSquares
from lac_core.plants.check import check_plant
from lac_core.plants.source import PlantSource
from lac_core.store.create import write_record
from lac_core.store.identity import condition_id
from lac_core.store.policy import save_policy
from lac_core.store.run import Run
from lac_core.store.status import State, write_status

PLANTS = Path(__file__).with_name("plants.py")
CARTPOLE, GRN = "lac/CartPole-v0", "lac/GRN-v0"
#: Gains K of u = −Kx.
STABLE, UNSTABLE = np.array([[1.5, 1.2]]), np.array([[0.0, 1.0]])
BALANCING = -np.array([[2.0, 4.0, 60.0, 15.0]])


def layer(weights):
    return np.float32(weights), np.zeros((1, np.shape(weights)[1]), np.float32)


def with_relus(layers):
    """From each layer's weights and biases."""
    return tuple(each for w, b in layers for each in (Dense(w, b.ravel()), Relu()))


def random_network(sizes, rng):
    return [
        tuple(np.float32(rng.uniform(-1, 1, (n, after)) / before**0.5) for n in (before, 1))
        for before, after in itertools.pairwise(sizes)
    ]


def make_run(
    out, env, gain=None, *, p=None, seed=1, actor=None, critic=None, directory=None, **settings
):
    """The policy is u = −gain · obs, softly saturated. With `p`, L = obsᵀ p obs; else it is SAC."""
    is_lac = p is not None or critic is not None
    env = env if "-v" in env or ":" in env else f"{PLANTS}:{env}"
    resolved = validate({"env": env, "algo": "lac" if is_lac else "sac", **settings})
    report = check_plant(PlantSource.in_project(resolved.in_use(), directory or out), 5)
    profile, condition = report.profile, condition_id(resolved, report.profile, report.manifest)
    folder = out / f"{condition}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    where = {"created": datetime.now(UTC).isoformat()}
    run = Run(
        folder,
        resolved.algo,
        "",
        condition,
        seed,
        resolved.in_use(),
        profile,
        where,
        report.manifest,
    )
    write_record(run)
    write_status(folder, State.DONE)

    low, high = np.float32([profile.action_low, profile.action_high])
    if actor is None:
        gain = np.zeros((profile.action_size, profile.obs_size)) if gain is None else gain
        mean = -gain.T / ((high - low) / 2)
        actor = [layer(np.hstack([mean, 0 * mean]))]
    if p is not None:
        root = np.vstack([np.linalg.cholesky(p), np.zeros((profile.action_size, len(p)))])
        critic = [layer(np.hstack([root, -root]))]
    ones = np.ones(profile.obs_size, np.float32)
    policy = trained_policy(
        Normalise(0 * ones, ones),
        with_relus(actor)[:-1],
        [(*with_relus(critic), SumOfSquares())] if is_lac else [],
        profile.observations,
        profile.actions,
        critics_see_env_units=False,
    )
    save_policy(folder, policy)
    return Run.open(folder)
