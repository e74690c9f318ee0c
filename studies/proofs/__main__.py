"""Train and prove the published benchmarks, and two learned policies: python -m studies.proofs"""

from functools import partial

from studies.bench import run_study

from .cases import CASES, prove
from .page import publish

if __name__ == "__main__":
    run_study("proofs", {name: partial(prove, name) for name in CASES}, publish)
