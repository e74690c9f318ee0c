"""What the study trains and measures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lac_core.reports.tables.formats import Row

HERE = Path(__file__).parent
CANDIDATES = HERE / "candidates.toml"
ALGOS = ("lac", "sac")
#: What LAC is held against: SAC as it is usually run, and with a finite horizon.
RIVALS = ("SAC", "finite SAC")
TUNING_SEEDS = (101, 102)


@dataclass(frozen=True)
class Plant:
    name: str
    env: str
    #: Settings of every protocol.
    trial: dict[str, Any]
    #: The column by which a disturbed policy is judged.
    measure: str
    protocols: tuple[str, ...]


def contender(row: Row) -> str:
    """The cheapest candidate of each contender goes on to fresh seeds."""
    if row["algo"] == "sac" and row["horizon"] != "inf":
        return "finite SAC"
    return str(row["algo"]).upper()


_NOISES = ("action-noise", "observation-noise")
PLANTS = (
    Plant(
        "CartPole",
        "lac/CartPole-v0",
        {},
        "failure_rate",
        ("han-impulse", "han-sine", "han-grid", *_NOISES),
    ),
    Plant(
        "GRN",
        "lac/GRN-v0",
        {"run_on": True},
        "cost",
        ("han-periodic", "han-references", "grn-promoter", "grn-noise", *_NOISES),
    ),
)
