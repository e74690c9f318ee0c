"""Certificates for reading: the verdict, the theorem and a slice."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.console import Console, Group, RenderableType
from rich.text import Text

from lac_core.evidence import tables
from lac_core.evidence.certificate import slices, theorem
from lac_core.evidence.certificate.certificate import Certificate
from lac_core.evidence.certificate.proof import Recurrence
from lac_core.evidence.certificate.storage import read_certificate
from lac_core.evidence.certificate.wording import at_least, percent
from lac_core.evidence.results import Evidence
from lac_core.reports.plots.charts import Portrait, in_terminal
from lac_core.reports.plots.terminal_plot import Look
from lac_core.reports.tables.formats import Format, duration, number, printable

VERDICT_STYLES = {"proved": "green", "partial": "yellow", "unknown": "yellow", "refuted": "red"}
_PLOT_HEIGHT, _WIDEST = 20, 100


class Cut(NamedTuple):
    """Which slice is shown: two states' names, or else the `turn`-th pair."""

    pair: Sequence[str] = ()
    at: Mapping[str, float] | None = None
    turn: int = 0

    def of(self, certificate: Certificate, title: str = "") -> Portrait:
        pairs = slices.pairs_of(certificate)
        pair = self.pair or pairs[self.turn % len(pairs)]
        return slices.portrait(certificate, pair, self.at, title)


def portraits(evidence: Sequence[Evidence], cut: Cut) -> list[Portrait]:
    names = [item.run.name if len(evidence) > 1 else "" for item in evidence]
    return [cut.of(_read(item), name) for item, name in zip(evidence, names, strict=True)]


def latex_theorems(evidence: Sequence[Evidence]) -> str:
    return "\n".join(theorem.as_latex(_read(item), item.run.name) for item in evidence)


def certificate_view(
    evidence: Sequence[Evidence],
    pool: bool,
    width: int,
    look: Look,
    cut: Cut,
    height: int = _PLOT_HEIGHT,
) -> RenderableType:
    """For certificates that answer one request. Of several, the weakest is read out."""
    parts: list[RenderableType] = [Text(printable(evidence[0].findings.title), "bold")]
    if len(evidence) > 1:
        rows = tables.table(evidence, pool)
        text = tables.render_rows(rows, Format.TEXT, tables.key_count(evidence, rows[0]), width)
        parts += [
            Text(f"\n{text}", no_wrap=True, overflow="ignore"),
            Text("The least proved:", "dim"),
        ]
    item = min(evidence, key=lambda each: float(each.findings.rows[0]["share"] or 0))
    certificate = _read(item)
    verdict = certificate.verdict, f"bold {VERDICT_STYLES[certificate.verdict]}"
    parts.append(Text.assemble(f"\n{printable(item.run.name)}: ", verdict))
    parts += [_indented(Text(printable(fact)), width) for fact in _facts(certificate)]
    if paragraphs := theorem.in_words(certificate):
        statement = Text.assemble(("Theorem. ", "bold"), "\n".join(paragraphs))
        parts += ["", _indented(statement, width)]
    chart = in_terminal(cut.of(certificate), min(width, _WIDEST), max(12, min(height, 30)), look)
    return Group(*parts, "", chart)


def _indented(text: Text, width: int) -> Text:
    lines = text.wrap(Console(), min(width, _WIDEST) - 2)
    for line in lines:
        line.rstrip()
    return Text("\n").join(Text("  ") + line for line in lines)


def _read(item: Evidence) -> Certificate:
    return read_certificate(item.run, item.findings)


def _facts(certificate: Certificate) -> Iterator[str]:
    row, progress, subject = certificate.row(), certificate.progress, certificate.subject
    if progress.check == "failed":
        yield "Its check failed, so nothing counts as proved. `lac certify` proves it anew."
        return
    if core := certificate.proof.core:
        time = f"{progress.seconds:.1f} s" if progress.seconds < 10 else duration(progress.seconds)
        boxes = "1 box" if row["boxes"] == 1 else f"{row['boxes']:,} boxes"
        yield (
            f"{percent(row['share'])} of the region is proved, a volume of "
            f"{at_least(row['volume'])}, by {boxes} in {time}."
        )
        if row["share"] < 1:
            failing = row["failing_share"]
            yield (
                f"Simulation puts the true share at about {number(100 * progress.estimate, 3)} %."
                + (f" At least {percent(failing)} is proved to fail." if failing else "")
            )
        # Digits far below the largest offset's are rounding.
        shown = certificate.offsets * (abs(certificate.offsets) > 1e-9 * row["offset"])
        offsets = zip(subject.states, shown, subject.units, strict=True)
        listed = ", ".join(f"{n} {number(v, 2)} {unit}".strip() for n, v, unit in offsets)
        what = "ball's centre" if isinstance(core, Recurrence) else "equilibrium"
        yield f"The {what} lies {number(row['offset'], 3)} from the target: {listed}."
    if row["share"] < 1:
        yield progress.ending or "The same command goes on from here, for `seconds` more."
    if progress.check == "whole":
        yield "Checked in ball arithmetic: the core, the coverage and every box."
    elif progress.check:
        yield (
            f"Checked in ball arithmetic: the core, the coverage and a random sample of the boxes, "
            f"{row['checked_boxes']:,} of {row['boxes']:,}. A sample is evidence, and no second "
            "proof. With enough seconds it checks them all."
        )
