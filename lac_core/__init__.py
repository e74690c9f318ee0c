"""Learn controllers that come with evidence of stability."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lac_core.errors import LacError, RunError, StoreError, UsageError
    from lac_core.evidence.api import audit, certify, evaluate, robust
    from lac_core.evidence.certificate.storage import load_certificate
    from lac_core.exports.api import export
    from lac_core.launch.api import train
    from lac_core.reports.tables.request import table
    from lac_core.store.policy import load_policy
    from lac_core.tuning.api import tune

__all__ = [
    "LacError",
    "RunError",
    "StoreError",
    "UsageError",
    "audit",
    "certify",
    "evaluate",
    "export",
    "load_certificate",
    "load_policy",
    "robust",
    "table",
    "train",
    "tune",
]

_HOMES = {
    "train": "launch.api",
    "tune": "tuning.api",
    "table": "reports.tables.request",
    "load_policy": "store.policy",
    "evaluate": "evidence.api",
    "audit": "evidence.api",
    "certify": "evidence.api",
    "load_certificate": "evidence.certificate.storage",
    "robust": "evidence.api",
    "export": "exports.api",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `lac --help` pays for none of them.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'errors')}"), name)
