"""The theorem that a certificate proves, in words and as LaTeX."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lac_core.evidence.certificate.certificate import Certificate
from lac_core.evidence.certificate.proof import Contraction, Recurrence
from lac_core.evidence.certificate.wording import at_least, at_most, exactly, percent
from lac_core.reports.tables.formats import latex_text, number, printable


@dataclass(frozen=True)
class _Notation:
    #: For users' text, for a number, and for a formula that is given in both notations.
    text: Callable[[str], str]
    number: Callable[[str], str]
    formula: Callable[[str, str], str]


def _latex_number(digits: str) -> str:
    powers = re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", digits)
    return f"${powers.replace('inf', r'\infty')}$"


_WORDS = _Notation(printable, lambda digits: digits.replace("inf", "∞"), lambda plain, _: plain)
_LATEX = _Notation(lambda text: latex_text(printable(text)), _latex_number, lambda _, tex: tex)


def in_words(certificate: Certificate) -> list[str]:
    """Paragraphs. There are none if nothing is proved."""
    return _Theorem(certificate, _WORDS).paragraphs()


def as_latex(certificate: Certificate, title: str) -> str:
    """It needs a `theorem` environment."""
    if not (paragraphs := _Theorem(certificate, _LATEX).paragraphs()):
        return f"% Nothing is proved of {_LATEX.text(title)}.\n"
    body = "\n\n".join(paragraphs)
    return f"\\begin{{theorem}}[{_LATEX.text(title)}]\n{body}\n\\end{{theorem}}\n"


class _Theorem:
    def __init__(self, certificate: Certificate, notation: _Notation) -> None:
        self._certificate, self._as = certificate, notation
        self._proof, self._subject = certificate.proof, certificate.subject

    def paragraphs(self) -> list[str]:
        claims = [self._claim()] if self._certificate.share else []
        claims += [self._counterexample()] if self._certificate.verdict == "refuted" else []
        return [self._setting(), *claims] if claims else []

    def _setting(self) -> str:
        subject, say, uncertain = self._subject, self._as, self._certificate.request.uncertain
        text = (
            f"Take the discrete-time model {say.text(subject.plant)}, with steps of "
            f"{say.number(exactly(subject.dt))} s, under this controller, in exact arithmetic."
        )
        if uncertain:
            ranges = [self._interval(name, *map(exactly, uncertain[name])) for name in uncertain]
            text += f" Let the parameters have any constant values with {_listed(ranges)}."
        text += f" Let {say.formula('R', '$R$')} be the box {self._box(self._proof.region.box)}."
        if angles := [n for n, w in zip(subject.states, self._proof.wraps, strict=True) if w]:
            turn = say.formula("2π", r"$2\pi$")
            text += f" Take {say.text(_listed(angles))} modulo {turn}."
        return text

    def _claim(self) -> str:
        certificate, say, core = self._certificate, self._as, self._proof.core
        starts = say.formula("R", "$R$")
        if certificate.share < 1:
            share = say.text(percent(certificate.share))
            volume = say.number(at_least(certificate.volume))
            starts = f"a stored set that fills at least {share} of {starts}, a volume of {volume},"
        else:
            starts += ","
        limits = self._box(self._subject.limits)
        kept = [f"keeps its limits ({limits}) for ever"] if limits else []
        if self._subject.can_fail_otherwise:
            kept.append("never meets the model's condition of failure")
        steps = f"{certificate.arrival_steps:,} steps"
        if isinstance(core, Recurrence):
            ball = self._box(core.ball, at_least, at_most)
            kept.append(f"within {steps} enters the ball ({ball}), in which it stays")
            return f"From every start in {starts} the state {_listed(kept)}."
        assert isinstance(core, Contraction)
        place, accuracy = self._equilibrium(core)
        kept.append(f"converges exponentially to one equilibrium, {place} (each within {accuracy})")
        digits = 2 - math.floor(math.log10(1 - core.rate))
        return (
            f"From every start in {starts} the state {_listed(kept)}. After at most {steps}, each "
            f"step multiplies its distance from there, in a stored norm, by "
            f"{say.number(at_most(core.rate, digits))} or less."
        )

    def _equilibrium(self, core: Contraction) -> tuple[str, str]:
        sizes = np.ptp(self._proof.region.box, axis=0)
        is_zero = np.abs(core.centre) < np.maximum(core.accuracy, 1e-7 * sizes)
        shown = [number(value, 7) for value in np.where(is_zero, 0, core.centre)]
        accuracy = core.accuracy + np.abs(core.centre - list(map(float, shown)))
        return self._point(shown), self._as.number(at_most(1.001 * float(accuracy.max()), 1))

    def _counterexample(self) -> str:
        assert self._proof.witness is not None
        values, n = list(map(exactly, self._proof.witness)), len(self._subject.states)
        pairs = zip(sorted(self._certificate.request.uncertain), values[n:], strict=True)
        given = "".join(f", with {self._as.text(k)} = {self._as.number(v)}" for k, v in pairs)
        outcome = "a step fails" if self._subject.can_fail_otherwise else "it leaves its limits"
        return (
            f"The loop is not safe from all of {self._as.formula('R', '$R$')}: from "
            f"{self._point(values[:n])}{given}, {outcome} within {self._proof.steps:,} steps."
        )

    def _point(self, values: Sequence[str]) -> str:
        say, entries = self._as, zip(self._subject.states, values, self._subject.units, strict=True)
        return ", ".join(
            f"{say.text(n)} = {say.number(v)} {say.text(u)}".strip() for n, v, u in entries
        )

    def _box(
        self,
        box: Sequence[Sequence[float]] | np.ndarray,
        lower: Callable[[float], str] = exactly,
        upper: Callable[[float], str] = exactly,
    ) -> str:
        sides = zip(self._subject.states, self._subject.units, *box, strict=True)
        return ", ".join(
            f"{self._interval(name, lower(low), upper(high))} {self._as.text(unit)}".strip()
            for name, unit, low, high in sides
            if math.isfinite(low) or math.isfinite(high)
        )

    def _interval(self, name: str, low: str, high: str) -> str:
        say = self._as
        comma = say.formula(", ", "$, $")
        opening, closing = say.formula("∈ [", r"$\in [$"), say.formula("]", "$]$")
        ends = f"{opening}{say.number(low)}{comma}{say.number(high)}{closing}"
        # Formulas that touch are joined into one.
        return f"{say.text(name)} {ends.replace('$$', '')}"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])}, and {items[-1]}"
