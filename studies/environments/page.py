"""Write the table of docs/further-environments.md from the stored results."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.environments import measure
from lac_core.plants.catalogue import built_in_envs
from lac_core.reports.tables.formats import Row, number
from studies.bench import Bench, where
from studies.cells import column, groups, with_sd, with_tables

PAGE = Path(__file__).parents[2] / "docs" / "further-environments.md"
#: A part of an id, its cost, and the parameters that a robustness study would vary.
_ABOUT = {
    "CartPole": ("(x − r)² + (θ / 60°)²", "masses, length, reference"),
    "EKF": ("squared error of the estimate", "noises, loss, length"),
    "Hover": ("distance + tilt", "mass, motors, wind"),
    "QuadTracking": ("distance", "mass, motors, wind, path"),
    "Waypoints": ("route left", "mass, motors, wind"),
    "Panda": ("the object's distance", "masses, friction"),
    "": ("(v − 1)²", "mass, speed"),
}


def speed(bench: Bench) -> None:
    rows = [row | measure(row["env"]) for row in built_in_envs()]
    bench.save("speed", [{key: row[key] for key in row if key != "description"} for row in rows])


def publish(bench: Bench) -> Path:
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8"), bench), encoding="utf-8")
    return PAGE


def filled(text: str, bench: Bench) -> str:
    return with_tables(text, {"learning": list(_rows(bench))})


def _rows(bench: Bench) -> Iterator[Row]:
    speeds = bench.load("speed")
    for name, seeds in groups(bench.load("learning"), "env", "preset"):
        (facts,) = where(speeds, env=name["env"])
        cost, varied = next(about for part, about in _ABOUT.items() if part in name["env"])
        added = "" if facts["added_percent"] is None else f" ({facts['added_percent']:.0f} %)"
        failures, episodes = (sum(column(seeds, key)) for key in ("failures", "episodes"))
        yield {
            "Preset": name["preset"],
            "Obs., actions, steps": "{observations:g}, {actions:g}, {steps:g}".format(**facts),
            "Cost of a step": cost,
            "Variable": varied,
            "Steps/s": f"{number(facts['steps_per_second'], 2)}{added}",
            "Random": number(seeds[0]["random_cost"], 3),
            "LAC": with_sd(column(seeds, "cost")),
            "Failed": f"{failures:.0f} of {episodes:.0f}",
            "Training": f"{len(seeds)} × {number(seeds[0]['cpu_seconds'], 2)} s",
        }
