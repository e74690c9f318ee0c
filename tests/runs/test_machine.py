"""What lac makes of the machine that it finds: its GPU, its limits, its filesystem and sbatch."""

import errno
import fcntl
import os
import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest

from lac_core.config.plan import make_plan
from lac_core.errors import StoreError, UsageError
from lac_core.launch import estimate
from lac_core.launch.gpu import gpu_bytes
from lac_core.launch.launch import Launch
from lac_core.launch.prepare import prepare
from lac_core.launch.resources import Resources, Slurm
from lac_core.store.files import Lock, writing
from support.commands import LAC

MAKEFILE = Path(__file__).parents[2] / "Makefile"
MOCK_TORCH = """
from unittest.mock import Mock
version = Mock(cuda={cuda!r}, hip=None)
ones = Mock(side_effect={error!r})
cuda = Mock(mem_get_info=lambda: (123, 456))
"""


def script(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)


def ask_gpu(monkeypatch, cuda, error):
    Path("torch.py").write_text(MOCK_TORCH.format(cuda=cuda, error=error))
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    return gpu_bytes.__wrapped__()


def test_a_working_gpu_tells_its_free_memory(monkeypatch):
    assert ask_gpu(monkeypatch, "13.0", None) == 123


@pytest.mark.parametrize(
    ("cuda", "error", "told"),
    [
        (None, "Torch not compiled with CUDA enabled", "a CPU build.*install a CUDA build"),
        ("13.0", "Found no NVIDIA driver on your system.", "no NVIDIA GPU"),
        ("13.0", "No CUDA GPUs are available", "CUDA_VISIBLE_DEVICES"),
        ("13.0", "The NVIDIA driver on your system is too old", "update the driver"),
        ("13.0", "CUDA error: no kernel image is available\nMore advice", "this model of GPU"),
        ("13.0", "CUDA error: out of memory", "out of memory"),
    ],
)
def test_an_unusable_gpu_gets_its_own_remedy(monkeypatch, cuda, error, told):
    with pytest.raises(UsageError, match=told):
        ask_gpu(monkeypatch, cuda, RuntimeError(error))


@pytest.mark.parametrize(
    "variables",
    [
        {"MEM_PER_NODE": "600"},
        {"MEM_PER_CPU": "200", "CPUS_ON_NODE": "3"},
        {"MEM_PER_GPU": "300", "GPUS_ON_NODE": "2"},
    ],
)
def test_a_jobs_memory_is_known_however_it_was_asked_for(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert estimate._machine_bytes.__wrapped__() == 600 * 2**20


def test_sbatch_variables_fill_in_and_never_override(monkeypatch):
    script("bin/sbatch", f"env > {Path.cwd()}/variables; echo Submitted batch job 7")
    for name in ("srun", "squeue", "sacct"):
        script(f"bin/{name}", "")
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    never = ["JOB_NAME", "ARRAY_INX", "OUTPUT", "TIMELIMIT", "MEM_PER_CPU", "NO_REQUEUE", "WAIT"]
    for name in (*never, "SIGNAL", "PARTITION", "QOS", "ACCOUNT"):
        monkeypatch.setenv(f"SBATCH_{name}", "1")

    def passed_on(out, slurm):
        Launch.of(prepare(make_plan("demo"), out), Resources(slurm=slurm))
        lines = Path("variables").read_text().splitlines()
        return {line[7:-2] for line in lines if line.startswith("SBATCH_")}

    assert passed_on("usual", Slurm()) == {"PARTITION", "QOS", "ACCOUNT"}
    assert passed_on("chosen", Slurm(partition="gpu", sbatch={"qos": "high"})) == {"ACCOUNT"}
    assert os.environ["SBATCH_JOB_NAME"] == "1"


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_filesystem_without_flock_is_named(monkeypatch, number):
    monkeypatch.setattr(fcntl, "flock", Mock(side_effect=OSError(number, os.strerror(number))))
    with pytest.raises(StoreError, match=r"no flock.*--out"):
        Lock.acquire(Path("lock"))


@pytest.mark.parametrize(
    ("number", "remedy"),
    [
        (errno.ENOSPC, "Free some space"),
        (errno.EDQUOT, "your quota"),
        (errno.EROFS, "a writable filesystem"),
        (errno.EMFILE, "ulimit -n"),
        (errno.ESTALE, "network filesystem"),
    ],
)
def test_a_failed_write_gets_its_own_remedy(number, remedy):
    with pytest.raises(StoreError, match=remedy), writing(Path("file")):
        raise OSError(number, os.strerror(number))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
@pytest.mark.parametrize("words", [["--help"], ["table", Path(__file__).with_name("format-1")]])
def test_output_to_a_full_disk_is_an_error_in_one_line(words):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([LAC, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert done.stderr.endswith("No space left on device. Free some space, then try again.\n")


def test_a_closed_pipe_ends_a_command_in_silence():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([LAC, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def make(*words):
    # Whatever make runs these tests must not pass its own flags on.
    variables = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    Path("Makefile").write_text(MAKEFILE.read_text())
    for name in ("pyproject.toml", "constraints.txt", ".python-version"):
        Path(name).touch()
    return subprocess.run(["make", *words], capture_output=True, text=True, env=variables)


@pytest.mark.parametrize("failing", [None, "mypy", "pytest"])
def test_make_test_fails_with_either_half_and_shows_both(failing):
    for tool in ("ruff", "lint-imports", "mypy", "python", "pytest"):
        script(f".venv/bin/{tool}", f"echo {tool} has run; exit {int(tool == failing)}")
    script(".venv/bin/pip", "")
    done = make("test", "PYTHON=true")
    assert (done.returncode == 0) == (failing is None)
    assert "mypy has run" in done.stdout and "pytest has run" in done.stdout
    assert "--output-sync" not in done.stdout


def test_make_run_shows_its_large_download():
    commands = make("--dry-run", "run").stdout
    assert "several GB" in commands and "--quiet" not in commands
