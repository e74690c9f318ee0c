"""A certificate over two states, as a chart."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from lac_core.errors import UsageError, suggest
from lac_core.evidence.certificate.certificate import Certificate
from lac_core.evidence.certificate.tree import FAILING, PROVED
from lac_core.reports.plots.charts import Portrait
from lac_core.reports.tables.formats import number
from lac_envs.conventions import Float64


def pairs_of(certificate: Certificate) -> list[tuple[str, str]]:
    """Those in which the region has an area come first. One state is its own pair."""
    names, widths = certificate.subject.states, np.ptp(certificate.proof.region.box, axis=0)
    pairs = sorted(
        itertools.combinations(range(len(names)), 2), key=lambda p: -sum(widths[[*p]] > 0)
    )
    return [(names[first], names[second]) for first, second in pairs or [(0, 0)]]


def portrait(
    certificate: Certificate,
    pair: Sequence[str] = (),
    at: Mapping[str, float] | None = None,
    title: str = "",
) -> Portrait:
    """The other states are where `at` says, or else as near the equilibrium as the region goes."""
    subject, (low, high), at = certificate.subject, certificate.proof.region.box, at or {}
    for name in {*pair, *at} - set(subject.states):
        hint = suggest(name, subject.states) or f" Its states are {', '.join(subject.states)}."
        raise UsageError(f"The plant has no state {name!r:.80} to slice by.{hint}")
    axes = [subject.states.index(name) for name in pair or pairs_of(certificate)[0]]
    through = certificate.centre.clip(low, high)
    for name, value in at.items():
        through[subject.states.index(name)] = value

    def classes(x: Float64, y: Float64) -> Float64:
        points = np.tile(through, (len(x), 1))
        # In a side of no width, a whole strip stands for its one value.
        for axis, values in ((axes[1], y), (axes[0], x)):
            points[:, axis] = values.clip(low[axis], high[axis])
        codes = certificate.codes_at(points)
        return np.select([codes == PROVED, codes == FAILING], [0.0, 2.0], 1.0)

    paths = np.empty((0, 0, 2))
    if axes[0] != axes[1] and not at:
        index = list(itertools.combinations(range(len(low)), 2)).index((min(axes), max(axes)))
        paths = certificate.paths[index][..., :: 1 if axes[0] < axes[1] else -1]
    named = zip(subject.states, subject.units, strict=True)
    labels = [f"{name} ({unit})" if unit else name for name, unit in named]
    margin = np.where(high > low, 0, np.maximum(np.abs(low) / 10, 1e-3))
    shown = np.where(np.abs(through) < 1e-6 * (high - low), 0, through)
    others = [f"{n}={number(shown[i], 3)}" for i, n in enumerate(subject.states) if i not in axes]
    place = f"at {', '.join(others)}" if others else ""
    return Portrait(
        title=f"{title} {place}".strip(),
        labels=(labels[axes[0]], labels[axes[1]]),
        box=np.stack([low - margin, high + margin])[:, axes],
        classes=classes,
        paths=paths,
        mark=certificate.centre[axes] if certificate.proof.core else None,
    )
