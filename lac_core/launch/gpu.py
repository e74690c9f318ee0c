"""Whether PyTorch can train on a GPU here, and if not, why."""

import subprocess
import sys
from functools import cache

from lac_core.errors import UsageError

# A GPU that torch has no kernels for counts as available until it is asked to compute.
_PROBE = """
import sys, torch
if not (torch.version.cuda or torch.version.hip):
    sys.exit("a CPU build")
try:
    torch.ones(1, device="cuda").add(1).item()
except Exception as error:
    sys.exit(str(error).strip().splitlines()[0])
print(torch.cuda.mem_get_info()[0])
"""
_BUILDS = "https://pytorch.org/get-started/locally"
#: By words of the probe's error: the cause, and the remedy.
_CAUSES = {
    "a CPU build": ("this PyTorch is a CPU build", f"install a CUDA build of torch ({_BUILDS})"),
    "no NVIDIA driver": (
        "this machine has no NVIDIA GPU, or no driver for it",
        "see what nvidia-smi says. On a cluster, ask for a GPU with --slurm --gpus 1",
    ),
    "GPUs are available": (
        "no GPU is visible",
        "check nvidia-smi and CUDA_VISIBLE_DEVICES. On a cluster, add --slurm --gpus 1",
    ),
    "is too old": (
        "the NVIDIA driver is too old for this PyTorch",
        f"update the driver, or install torch for the CUDA version in nvidia-smi ({_BUILDS})",
    ),
    "no kernel image": (
        "this PyTorch does not support this model of GPU",
        f"install a build of torch that does ({_BUILDS})",
    ),
}


@cache
def gpu_bytes() -> int:
    """Free memory of the first visible GPU. Asks a child, so that this process loads no torch."""
    probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True)
    if probe.stdout.strip().isdigit():
        return int(probe.stdout)
    error = probe.stderr.strip().rpartition("\n")[2]
    unknown = f"PyTorch says {error!r:.300}", "see what nvidia-smi says"
    cause, remedy = next((told for words, told in _CAUSES.items() if words in error), unknown)
    raise UsageError(f"Cannot train on a GPU: {cause}. Use --device cpu, or {remedy}.")
