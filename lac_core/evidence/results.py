"""Evidence, as it is stored with a run. Reading it runs no simulator and none of a user's code."""

import hashlib
import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_json

from lac_core.config.algorithms import OF_EVERY_RUN
from lac_core.errors import StoreError
from lac_core.plants.project.manifest import hashed
from lac_core.reports.tables.formats import Row
from lac_core.store.files import read_json, write_whole, writing
from lac_core.store.identity import check_revision, plant_keys
from lac_core.store.run import POLICY, Run

FOLDER, FORMAT_VERSION = "evidence", 1

Kind = Literal["eval", "audit", "robust", "certify"]


@dataclass(frozen=True)
class Findings:
    """What one request found for one policy: the content of a stored file."""

    __pydantic_config__ = ConfigDict(extra="ignore")

    kind: Kind
    #: The protocol's name, and the settings that the user changed.
    name: str
    #: All that decides the result, besides the run.
    request: dict[str, Any]
    #: SHA-256 of the policy's file.
    policy: str
    #: One row; for "robust", one a cell.
    rows: list[dict[str, bool | int | float | str | None]]
    notes: list[str] = field(default_factory=list)
    #: "cost_curve"; for "audit", "reasons", "equilibrium" and "recovery"; for "robust", "axes".
    details: dict[str, Any] = field(default_factory=dict)
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    #: The `plant_digest`, where the findings go stale with the plant too.
    plant: str = ""

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}".strip()

    @property
    def key(self) -> str:
        """Equal for findings that answer the same request, and so can be compared."""
        digest = hashlib.sha256(json.dumps(self.request, sort_keys=True).encode()).hexdigest()
        return f"{self.kind}-{digest[:12]}"


@dataclass(frozen=True)
class Evidence:
    run: Run
    findings: Findings
    #: The run's policy or plant has changed since, so this says nothing about the present one.
    stale: bool = False


_FINDINGS = TypeAdapter(Findings)


def with_algorithm(run: Run, algo: str) -> Run:
    """As it would be with a controller that is not trained in place of its own."""
    kept = {name: value for name, value in run.settings.items() if name in OF_EVERY_RUN}
    return replace(run, settings=kept | {"algo": algo}, imported=None)


def lqr_beside(run: Run) -> Run:
    """The LQR run of its plant, of which `lac robust` stores only the evidence."""
    lqr = with_algorithm(run, "lqr")
    condition = f"lqr-{plant_keys([[run]])[0]}-{hashed(run.manifest.digests(late=False))}"
    return replace(
        lqr, path=run.path / "lqr", experiment="LQR", label="", condition=condition, seed=1
    )


def policy_digest(run: Run) -> str:
    """Empty if there is no policy."""
    try:
        return hashlib.sha256((run.path / POLICY).read_bytes()).hexdigest()
    except OSError:
        return ""


def plant_digest(run: Run) -> str:
    """It changes once the run's plant can no longer be had as it was."""
    try:
        check_revision(run)
        run.manifest.verified(run.path)
    except StoreError:
        return "changed"
    return hashed(run.manifest.digests(late=False))


def save(run: Run, findings: Findings) -> Path:
    """Replaces only the answer to the same request."""
    folder = run.path / FOLDER
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    words = re.sub(r"[^\w.=+-]+", "_", findings.name, flags=re.ASCII)[:60]
    path = folder / (f"{findings.key}-{words}.json" if words else f"{findings.key}.json")
    content = {"format": FORMAT_VERSION, **vars(findings)}
    # JSON has no infinity, so it is written as the text "Infinity".
    write_whole(path, to_json(content, inf_nan_mode="strings") + b"\n")
    for earlier in set(folder.glob(f"{findings.key}*.json")) - {path}:
        earlier.unlink(missing_ok=True)
    return path


def stored(runs: Iterable[Run], kind: Kind | None = None) -> list[Evidence]:
    """What is stored with `runs`, stale or not. Files that cannot be read are passed over."""
    found: list[Evidence] = []
    beside: list[Evidence] = []
    for run in runs:
        if not (own := _read_all(run, kind)):
            continue
        digest, lqr = policy_digest(run), lqr_beside(run)
        of_lqr = _read_all(lqr, kind) + _of_lqr_in_format_1(own)
        plants = ("", plant_digest(run)) if any(each.plant for each in own) else ("",)
        found += [Evidence(run, e, e.policy != digest or e.plant not in plants) for e in own]
        beside += [Evidence(lqr, each) for each in of_lqr if each.policy == digest]
    return found + beside


def _read_all(run: Run, kind: Kind | None) -> list[Findings]:
    paths = sorted((run.path / FOLDER).glob(f"{kind or '*'}-*.json"))
    return list(filter(None, map(_read, paths)))


def _of_lqr_in_format_1(findings: Iterable[Findings]) -> list[Findings]:
    """Runs of format 1 kept LQR's rows among the details of their own."""
    return [replace(each, rows=each.details["lqr"]) for each in findings if each.details.get("lqr")]


def by_request(evidence: Iterable[Evidence]) -> list[list[Evidence]]:
    """Current evidence in groups that answer one request each, the latest last."""
    groups: dict[str, list[Evidence]] = {}
    for item in evidence:
        if not item.stale:
            groups.setdefault(item.findings.key, []).append(item)
    return sorted(groups.values(), key=lambda group: max(e.findings.created for e in group))


def _read(path: Path) -> Findings | None:
    content = read_json(path)
    try:
        findings = _FINDINGS.validate_python(_with_infinities(content))
    except ValidationError:
        return None
    return findings if content.get("format") == FORMAT_VERSION and findings.rows else None


def _with_infinities(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _with_infinities(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(_with_infinities, data))
    return _NOT_FINITE.get(data, data) if isinstance(data, str) else data


_NOT_FINITE: Row = {"Infinity": math.inf, "-Infinity": -math.inf, "NaN": math.nan}
