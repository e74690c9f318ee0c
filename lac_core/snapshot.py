"""What training hands to the store at a checkpoint."""

from typing import Any

from lac_core.networks.layers import Floats

#: One member's state: arrays, and plain data.
Snapshot = tuple[dict[str, Floats], dict[str, Any]]
