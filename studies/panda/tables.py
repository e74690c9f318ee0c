"""The study's tables, from its CSV files. Errors are in mm, and spreads are SDs over seeds."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lac_core.evidence.tables import VERDICTS
from lac_core.reports.statistics.inference import Sample, welch
from lac_core.reports.tables.formats import Format, Row, number, render
from studies.bench import Bench, where
from studies.cells import column, groups, plus_minus, with_sd

from .design import BASELINE, BASELINE_GRID, METHODS, PLANAR, SEVEN_JOINTS
from .tuning import chosen

MM = 1e3
_CASE_NAMES = {"panda-noise": "torque noise {:g}", "panda-payload": "payload {:g} kg"}


def document(bench: Bench) -> str:
    """Markdown, with a section for each table whose results exist."""
    sections: dict[str, tuple[str, Callable[[list[Row]], Iterator[Row]]]] = {
        "Our presets against their targets": ("targets", _targets),
        "Settings chosen by tuning": ("tuning", lambda _: _settings(bench)),
        "Final performance (B.4.1) and variance (B.5)": ("performance", _performance),
        "LAC minus SAC, with Welch's 95 % interval over seeds": ("performance", _differences),
        "Torque chatter": ("chatter", _chatter),
        "Convergence (B.4.2) and training time": ("training", _convergence),
        "Audit": ("audit", _audit),
        "Error in mm, and the share of episodes with a limit violation": ("robustness", _errors),
        "Cost, and its variance over episodes (B.6)": ("robustness", _costs),
        "Transfer gap: PyBullet minus MuJoCo, on the same episodes": ("robustness", _transfer),
        "The appendix's presets, shortened": ("appendix", _appendix),
    }
    parts = [
        "# Panda results\n\n`python -m studies.panda` writes this page, and "
        "[docs/panda.md](../../../docs/panda.md) explains it. ± is the SD over seeds.\n"
    ]
    for title, (name, build) in sections.items():
        if rows := bench.load(name):
            parts.append(f"## {title}\n\n{render(list(build(rows)), Format.MD)}")
    return "\n".join(parts)


def _violations(rows: Sequence[Row]) -> str:
    count = sum(row["violation_rate"] * row["episodes"] for row in rows)
    return f"{count:.0f} of {sum(column(rows, 'episodes')):.0f}"


def _targets(rows: list[Row]) -> Iterator[Row]:
    for task in (*PLANAR, *SEVEN_JOINTS):
        seeds = where(rows, task=task.name)
        errors = column(seeds, "final_error", MM)
        yield {
            "preset": task.preset,
            "error (mm)": with_sd(errors),
            "worst seed": number(max(errors), 3),
            "target (mm)": number(MM * task.target_error, 3),
            "limit violations": _violations(seeds),
            "torque change a step (N m)": with_sd(column(seeds, "torque_change")),
            "CPU s a seed": number(seeds[0]["cpu_seconds"], 3),
            "target (s)": task.target_seconds,
        }


def _settings(bench: Bench) -> Iterator[Row]:
    grids = {method.name: list(method.grid) for method in METHODS} | {BASELINE: list(BASELINE_GRID)}
    for method, grid in grids.items():
        best = chosen(bench, method, grid)
        yield {
            "method": method,
            "tries": len(where(bench.load("tuning"), method=method)),
            "best": ", ".join(f"{name} {value:g}" for name, value in best.items()),
        }


def _performance(rows: list[Row]) -> Iterator[Row]:
    for names, seeds in groups(rows, "task", "method"):
        yield names | {
            "cost": with_sd(column(seeds, "cost")),
            "error (mm)": with_sd(column(seeds, "final_error", MM)),
            "variance (mm²)": with_sd(column(seeds, "error_variance", MM**2)),
            "limit violations": _violations(seeds),
        }


def _differences(rows: list[Row]) -> Iterator[Row]:
    measures = {"cost": ("cost", 1.0), "error (mm)": ("final_error", MM)}
    measures["variance (mm²)"] = "error_variance", MM**2
    for task in PLANAR:
        for pair in zip(METHODS[::2], METHODS[1::2], strict=True):
            row = {"task": task.name, "horizon": pair[0].name.split()[-1]}
            for title, measure in measures.items():
                lac, sac = (
                    column(where(rows, task=task.name, method=method.name), *measure)
                    for method in pair
                )
                low, high, _ = welch(Sample.of(lac), Sample.of(sac))
                row[title] = f"{number((low + high) / 2, 2)} ({number(low, 2)}, {number(high, 2)})"
            yield row


def _chatter(rows: list[Row]) -> Iterator[Row]:
    for names, seeds in groups(rows, "task", "method"):
        yield names | {"RMS change a step (N m)": with_sd(column(seeds, "torque_change"))}


def _convergence(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        yield {
            "task": row["task"],
            "method": row["method"],
            "cost converged": row["converged"],
            "at epoch": plus_minus(row["convergence_mean"], row["convergence_sd"]),
            "final λ": number(row["lambda_mean"], 3),
            "λ converged": row["lambda_converged"],
            "λ at epoch": number(row["lambda_convergence_mean"], 3),
            "CPU s a seed": number(row["cpu_seconds"], 3),
        }


def _audit(rows: list[Row]) -> Iterator[Row]:
    for names, seeds in groups(rows, "task", "method"):
        verdicts, has_l = Counter(row["verdict"] for row in seeds), seeds[0]["margin"] is not None
        yield (
            names
            | {verdict: verdicts[verdict] for verdict in VERDICTS}
            | {
                "α₃ margin": with_sd(column(seeds, "margin")) if has_l else None,
                "steps on which L rises (%)": (
                    with_sd(column(seeds, "l_rises", 100)) if has_l else None
                ),
            }
        )


def _by_case(rows: list[Row], cell: Callable[[list[Row]], str]) -> Iterator[Row]:
    """A row for each task and case, and a column for each method."""
    for task in PLANAR:
        for protocol in task.protocols:
            cases = groups(where(rows, task=task.name, protocol=protocol), "case")
            for index, (names, of_case) in enumerate(cases):
                # Every protocol begins with the same undisturbed case.
                if index or protocol == task.protocols[0]:
                    case = _CASE_NAMES.get(protocol, "{}").format(names["case"])
                    yield {"task": task.name, "case": case if index else "as trained"} | {
                        method["method"]: cell(seeds) for method, seeds in groups(of_case, "method")
                    }


def _errors(rows: list[Row]) -> Iterator[Row]:
    def cell(seeds: list[Row]) -> str:
        share = np.mean(column(seeds, "violation_rate", 100))
        return with_sd(column(seeds, "final_error", MM)) + (f" ({share:.0f} %)" if share else "")

    return _by_case(rows, cell)


def _costs(rows: list[Row]) -> Iterator[Row]:
    def cell(seeds: list[Row]) -> str:
        variance = np.mean(np.square(column(seeds, "cost_sd")))
        return f"{number(np.mean(column(seeds, 'cost')), 3)} ({number(variance, 2)})"

    return _by_case(
        [row for row in rows if row["protocol"] in ("panda-noise", "panda-paths")], cell
    )


def _transfer(rows: list[Row]) -> Iterator[Row]:
    for names, both in groups(where(rows, protocol="panda-engines"), "task", "method"):
        mujoco, pybullet = (where(both, case=engine) for engine in ("MuJoCo", "PyBullet"))
        error, cost = (
            np.subtract(column(pybullet, *measure), column(mujoco, *measure))
            for measure in (("final_error", MM), ("cost", 1))
        )
        yield names | {
            "error (mm)": number(error.mean(), 2),
            "largest, of any seed": number(max(error, key=abs), 2),
            "cost (%)": number(100 * cost.sum() / sum(column(mujoco, "cost")), 2),
            "limit violations in PyBullet": _violations(pybullet),
        }


def _appendix(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        yield {
            "preset": row["preset"],
            "steps": round(row["steps"]),
            "test cost by epoch": row["test_costs"],
            "final cost": number(row["cost"], 3),
            "cost with no torque": number(row["idle_cost"], 3),
            "final error (mm)": number(MM * row["final_error"], 3),
            "limit violations": _violations([row]),
        }
