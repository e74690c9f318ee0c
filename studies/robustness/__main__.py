"""Is LAC more robust than SAC at equal budgets? python -m studies.robustness

Runs that are finished are not trained again.
"""

import argparse
import sys
import warnings
from functools import partial
from pathlib import Path

import lac_core
from lac_core.reports.plots.figures import save_figure
from lac_core.reports.tables.formats import Format, Row, render
from studies.bench import SEEDS, Bench

from .comparison import compare, curves, seed_scores, with_holm
from .design import ALGOS, CANDIDATES, HERE, PLANTS, RIVALS, TUNING_SEEDS, Plant, contender

FIGURE = HERE.parents[1] / "docs" / "images" / "robustness.png"
_TUNING_COLUMNS = ("algo", "horizon", "gamma", "cost", "failure_rate")
_AUDIT_COLUMNS = ("seed", "verdict", "failure_rate", "late_share", "margin", "spectral_radius")


def train(plant: Plant, algo: str, out: Path, jobs: int | None) -> tuple[list[Row], list[Path]]:
    """The candidates, cheapest first, and fresh seeds of each contender's cheapest.

    The choice rests on no disturbance, and on none of the episodes that judge it.
    """
    run = partial(lac_core.train, CANDIDATES, env=plant.env, algo=algo, jobs=jobs)
    rows = lac_core.evaluate(*run(seeds=TUNING_SEEDS, out=out / "tuning"), pool=True, seed=1)
    candidates = [
        {"plant": plant.name} | {name: row[name] for name in _TUNING_COLUMNS}
        for row in sorted(rows, key=lambda row: row["cost"])
    ]
    runs = []
    for best in {contender(row): row for row in reversed(candidates)}.values():
        settings: Row = {key: best[key] for key in ("horizon", "gamma") if best[key]}
        runs += run(seeds=SEEDS, out=out / "final", **settings)
    return candidates, runs


def main(out: Path, jobs: int | None) -> None:
    tables: dict[str, list[Row]] = {name: [] for name in ("tuning", "audit", "seeds", "summary")}
    charts = []
    for plant in PLANTS:
        runs = []
        for algo in ALGOS:
            candidates, seeds = train(plant, algo, out / plant.name, jobs)
            tables["tuning"] += candidates
            runs += seeds
        tables["audit"] += [
            {"plant": plant.name, "contender": contender(row)}
            | {name: row[name] for name in _AUDIT_COLUMNS}
            for row in lac_core.audit(*runs)
        ]
        for protocol in (None, *plant.protocols):
            print(plant.name, protocol or "undisturbed", file=sys.stderr)
            if protocol:
                rows = lac_core.robust(*runs, protocol=protocol, pool=False, **plant.trial)
                charts += curves(plant, protocol, runs)
            else:
                rows = lac_core.evaluate(*runs, episodes=1000)
            scores = seed_scores(plant, protocol, rows)
            tables["seeds"] += scores
            tables["summary"] += [compare(scores, rival) for rival in RIVALS]
    tables["summary"] = with_holm(tables["summary"])

    for name, rows in tables.items():
        Bench(out, HERE / "results").save(name, rows)
    FIGURE.parent.mkdir(exist_ok=True)
    save_figure(charts, FIGURE, force=True)
    print(render(tables["summary"], Format.MD), end="")


if __name__ == "__main__":
    # The notes on how failures are charged would repeat for every protocol.
    warnings.simplefilter("ignore", UserWarning)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/robustness"))
    parser.add_argument("--jobs", type=int, help="cores to train on; all by default")
    main(**vars(parser.parse_args()))
