"""Train in this process, with no files."""

from pathlib import Path

from lac_core.config.schema import validate
from lac_core.plants.check import check_plant
from lac_core.plants.source import PlantSource

PLANTS = Path(__file__).with_name("plants.py")
TINY = {
    "env": f"{PLANTS}:Integrator",
    "actor": [16],
    "critic": [16, 4],
    "batch_size": 32,
    "epochs": 3,
    "steps_per_epoch": 100,
    "update_after": 50,
    "update_every": 25,
    "update_ratio": 0.2,
    "test_episodes": 2,
}


def make_trainer(seeds=(1,), members=None, device="cpu", **changes):
    """`members` holds each member's own settings."""
    from lac_core.training.trainer import Trainer

    settings = [validate(TINY | changes | own) for own in members or [{}] * len(seeds)]
    plant = settings[0].model_dump()
    profile = check_plant(PlantSource.in_project(plant), 1).profile
    return Trainer(settings, seeds, PlantSource.in_project(plant), profile, device)


def trained(seeds=(1,), members=None, **changes):
    trainer = make_trainer(seeds, members, **changes)
    for _ in trainer.work():
        pass
    return trainer


def timeless(rows):
    return [{name: value for name, value in row.items() if name != "seconds"} for row in rows]


def weights(trainer, member=0):
    return {name: array.tobytes() for name, array in trainer.learner.state(member).items()}
