"""A certificate's file. Its row is stored beside it, as any other evidence is."""

import os
from collections.abc import Mapping
from compression import zstd
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lac_core.errors import StoreError, UsageError
from lac_core.evidence.certificate.certificate import Certificate, Progress, Subject
from lac_core.evidence.certificate.proof import Contraction, Proof, Recurrence
from lac_core.evidence.certificate.request import Request
from lac_core.evidence.certificate.tree import MOST_PIECES, Codes, Tree
from lac_core.evidence.options import in_words
from lac_core.evidence.results import FOLDER, Evidence, Findings, plant_digest, save, stored
from lac_core.store.arrays import load_arrays, save_arrays
from lac_core.store.policy import one_run
from lac_core.store.run import Run

_FORMAT = 1
_REMEDY = "`lac certify` makes it anew."


def findings_of(run: Run, policy: str, request: Request, rows: list[Any]) -> Findings:
    data = request.as_data()
    name = in_words({key: value for key, value in data.items() if value != "starts"})
    return Findings("certify", name, data, policy, rows, plant=plant_digest(run))


def proof_file(run: Run, findings: Findings) -> Path:
    return run.path / FOLDER / f"{findings.key}.safetensors"


def save_certificate(run: Run, findings: Findings, certificate: Certificate) -> None:
    """The row goes last, so that a kill leaves no row without its proof."""
    proof, arrays = certificate.proof, {"paths": certificate.paths.astype(np.float32)}
    trees = {"region": proof.region} | {f"zone{i}": zone for i, zone in enumerate(proof.zones)}
    core: dict[str, Any] = dict(vars(proof.core)) if proof.core else {}
    if isinstance(proof.core, Recurrence):
        trees["home"] = core.pop("tree")
    packed: dict[str, Any] = {f"core.{name}": np.float64(value) for name, value in core.items()}
    for name, tree in trees.items():
        packed[f"{name}.box"] = tree.box
        packed[f"{name}.codes"] = _packed(tree.codes)
    if proof.witness is not None:
        packed["witness"] = proof.witness
    if proof.bookmarks is not None:
        packed["bookmarks"] = _packed(proof.bookmarks)
    data = {
        "format": _FORMAT,
        "policy": findings.policy,
        "request": findings.request,
        "subject": asdict(certificate.subject),
        "progress": asdict(certificate.progress),
        "steps": proof.steps,
        "wraps": proof.wraps,
    }
    save_arrays(proof_file(run, findings), arrays | packed, data)
    save(run, findings)


def read_certificate(run: Run, findings: Findings) -> Certificate:
    """That which answers the findings' request, for their policy."""
    path = proof_file(run, findings)
    arrays, data = load_arrays(path, _REMEDY)
    try:
        if data["format"] > _FORMAT:
            raise UsageError(f"A later lac wrote {path}. Upgrade lac to open it.")
        if (data["policy"], data["request"]) != (findings.policy, findings.request):
            raise StoreError(f"{path} is about another policy. {_REMEDY}")
        return Certificate(
            _proof(arrays, data),
            Request.of(data["request"]),
            Subject(**data["subject"]),
            Progress(**data["progress"]),
            arrays["paths"].astype(np.float64),
        )
    except KeyError, TypeError, ValueError, zstd.ZstdError:
        raise StoreError(f"{path} is damaged. {_REMEDY}") from None


def _proof(arrays: Mapping[str, Any], data: Mapping[str, Any]) -> Proof:
    def tree(name: str) -> Tree:
        found = Tree(arrays[f"{name}.box"], _unpacked(arrays[f"{name}.codes"]))
        list(found.levels())
        return found

    parts: dict[str, Any] = {
        name.removeprefix("core."): array if array.ndim else float(array)
        for name, array in arrays.items()
        if name.startswith("core.")
    }
    core: Contraction | Recurrence | None = None
    if parts:
        core = Recurrence(**parts, tree=tree("home")) if "ball" in parts else Contraction(**parts)
    zones = sum(name.startswith("zone") for name in arrays) // 2
    return Proof(
        core,
        tuple(tree(f"zone{index}") for index in range(zones)),
        tree("region"),
        int(data["steps"]),
        tuple(data["wraps"]),
        arrays.get("witness"),
        _unpacked(arrays["bookmarks"]).reshape(2, -1) if "bookmarks" in arrays else None,
    )


def _packed(codes: Codes) -> Codes:
    return np.frombuffer(zstd.compress(codes.tobytes(), 1), np.uint8)


def _unpacked(packed: Codes) -> Codes:
    return np.frombuffer(zstd.ZstdDecompressor().decompress(packed.data, 2 * MOST_PIECES), np.uint8)


def latest(run: Run, request: Request) -> Evidence | None:
    """Of the run's stored proofs that answer the request, or of all if it says nothing."""
    found = [
        item
        for item in stored([run], "certify")
        if request.is_unspecified or item.findings.request == request.as_data()
    ]

    def recency(item: Evidence) -> tuple[bool, str, float]:
        path = proof_file(run, item.findings)
        return not item.stale, item.findings.created, path.stat().st_mtime if path.exists() else 0

    return max(found, key=recency, default=None)


def load_certificate(run_folder: str | os.PathLike[str], **settings: Any) -> Certificate:
    """The run's latest certificate, or that which `lac certify` made with these settings."""
    run = one_run(run_folder)
    item = latest(run, Request.of(settings))
    if item is None:
        raise UsageError(f"{run.name} has no such certificate. `lac certify` makes one.")
    if item.stale:
        raise UsageError(
            f"The certificate of {run.name} is stale: its policy or its plant has changed since. "
            f"{_REMEDY}"
        )
    return read_certificate(run, item.findings)
