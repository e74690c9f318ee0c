"""`lac certify`."""

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from lac_core.cli.common import FormatOption, PathsArgument, SetOption
from lac_core.cli.evidence import FigureOption, ForceOption, JobsOption, PoolOption, StoredOption
from lac_core.cli.findings import View, gathering
from lac_core.errors import UsageError
from lac_core.reports.tables.formats import Format

if TYPE_CHECKING:
    from collections.abc import Sequence

    from rich.console import RenderableType

    from lac_core.evidence.certificate.view import Cut
    from lac_core.evidence.results import Evidence
    from lac_core.reports.plots.charts import Chart
    from lac_core.reports.plots.terminal_plot import Look


def certify(
    paths: PathsArgument = None,
    changes: SetOption = None,
    check: Annotated[
        bool, typer.Option("--check", help="Re-prove the stored proof in ball arithmetic.")
    ] = False,
    pair: Annotated[
        str | None, typer.Option("--slice", metavar="STATE,STATE", help="The two states to draw.")
    ] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="STATE=VALUE", help="Slice here, and not through the equilibrium."),
    ] = None,
    pool: PoolOption = False,
    figure: FigureOption = None,
    force: ForceOption = False,
    stored: StoredOption = False,
    jobs: JobsOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """Prove that the state keeps its limits and converges, from a whole region of starts.

    --set takes region=starts|limits, region.STATE=[lo,hi], uncertain.PARAMETER=[lo,hi] and
    seconds (60). Asked again, it goes on. --format latex prints the theorem too.
    """
    from lac_core.config.values import split_pairs

    view = _ProofView(form, pool, figure, force, pair, at or [])
    settings = split_pairs(changes or [], "--set")
    view.cut()
    if stored:
        return view.show_stored(paths, "certify", asked=bool(settings or check))
    from lac_core.evidence.certificate.request import Request

    request = Request.of(settings)
    with gathering(paths, view, jobs) as job:
        job.certify(request, check)


@dataclass(frozen=True)
class _ProofView(View):
    pair: str | None
    at: list[str]

    def cut(self) -> Cut:
        from lac_core.evidence.certificate.view import Cut

        names = [name.strip() for name in self.pair.strip("[]() ").split(",")] if self.pair else []
        if names and (len(names) != 2 or names[0] == names[1]):
            raise UsageError(
                f"--slice takes two states, such as angle,spin, not {self.pair!r:.80}."
            )
        try:
            entries = (entry.rpartition("=") for entry in self.at)
            return Cut(names, {name.strip(): float(value) for name, _, value in entries})
        except ValueError:
            raise UsageError("--at takes a state and a number, such as speed=0.5.") from None

    def show(self, groups: Sequence[Sequence[Evidence]], named: bool = False) -> None:
        from lac_core.evidence.certificate.view import latex_theorems

        super().show(groups, named)
        for group in groups if self.form is Format.LATEX else ():
            sys.stdout.write(f"\n{latex_theorems(group)}")

    def title(self, group: Sequence[Evidence]) -> str:
        return group[0].run.name if len(group) == 1 else ""

    def charts(self, group: Sequence[Evidence]) -> Sequence[Chart]:
        from lac_core.evidence.certificate.view import portraits

        return portraits(group, self.cut())

    def text(self, group: Sequence[Evidence], width: int, look: Look) -> RenderableType:
        from lac_core.evidence.certificate.view import certificate_view

        return certificate_view(group, self.pool, width, look, self.cut())
