"""`lac certify` for one run: prove, or go on proving, and keep what there is on disk."""

import contextlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from lac_core.compiled.jit import announcing
from lac_core.errors import CheckError, StoreError, UsageError
from lac_core.evidence.certificate import storage
from lac_core.evidence.certificate.certificate import Certificate, Progress
from lac_core.evidence.certificate.problem import Problem, problem_of
from lac_core.evidence.certificate.request import Request
from lac_core.evidence.certificate.search.prover import Prover, prepared_tape
from lac_core.evidence.certificate.search.samples import estimated_share, slice_paths
from lac_core.evidence.certificate.wording import percent
from lac_core.evidence.results import Findings
from lac_core.evidence.run_under_test import RunUnderTest
from lac_core.store.files import Lock, writing

#: What is proved is stored this often, unless storing would then take a twentieth of the time.
_SAVE_SECONDS = 3.0


@dataclass(frozen=True)
class Certifier:
    request: Request
    workers: int
    #: Told the share of this run's time that has passed, and where the proof stands.
    report: Callable[[float, str], None]

    def certify(self, tested: RunUnderTest) -> Findings:
        problem = problem_of(tested, self.request)
        with self._alone(tested):
            return self._findings(tested, self._proved(tested, problem))

    def check(self, tested: RunUnderTest) -> Findings:
        """Re-prove what is stored. If nothing is, it is proved first."""
        from lac_core.evidence.certificate.check.procedure import check_proof

        item = storage.latest(tested.run, self.request)
        if item and self.request.is_unspecified:
            asked = replace(Request.of(item.findings.request), seconds=self.request.seconds)
            return replace(self, request=asked).check(tested)
        problem, seconds = problem_of(tested, self.request), self.request.seconds
        with self._alone(tested):
            certificate = self._earlier(tested, problem, True) or self._proved(tested, problem)
            began = time.monotonic()

            def report(done: int, boxes: int) -> None:
                share = max(done / max(boxes, 1), (time.monotonic() - began) / seconds)
                self.report(share, f"{done:,} of {boxes:,} boxes checked")

            found = check_proof(
                problem.loop, certificate.proof, seconds=seconds, jobs=self.workers, report=report
            )
            problems = list(found.problems)
            if (certificate.proof.region.box != problem.region).any():
                problems.append("Its region is not the one that was asked for.")
            was_whole = certificate.progress.check == "whole"
            outcome = "whole" if found.checked == found.boxes or was_whole else "sample"
            progress = replace(
                certificate.progress,
                check="failed" if problems else outcome,
                checked_boxes=found.boxes if was_whole else found.checked,
            )
            findings = self._store(tested, replace(certificate, progress=progress))
        if problems:
            raise CheckError(
                f"The check of {tested.run.name} failed, so its certificate no longer counts. "
                f"{' '.join(problems[:3])} `lac certify` proves it anew."
            )
        return findings

    @contextlib.contextmanager
    def _alone(self, tested: RunUnderTest) -> Iterator[None]:
        findings = storage.findings_of(tested.run, tested.digest, self.request, [])
        path = storage.proof_file(tested.run, findings).with_suffix(".lock")
        with writing(path.parent):
            path.parent.mkdir(exist_ok=True)
        if not (lock := Lock.acquire(path)):
            raise UsageError(
                "Another `lac certify` is at work on this proof. Wait for it, or see how far it "
                "is with --stored."
            )
        with lock, threadpool_limits(1):
            yield

    def _earlier(
        self, tested: RunUnderTest, problem: Problem, to_check: bool = False
    ) -> Certificate | None:
        findings = storage.findings_of(tested.run, tested.digest, self.request, [])
        try:
            found = storage.read_certificate(tested.run, findings)
        except StoreError:
            # A check must not pass off a new proof for a damaged one.
            if to_check and (item := storage.latest(tested.run, self.request)) and not item.stale:
                raise
            return None
        is_current = found.subject.digest == problem.subject.digest
        is_void = found.progress.check == "failed" and not to_check
        return replace(found, subject=problem.subject) if is_current and not is_void else None

    def _proved(self, tested: RunUnderTest, problem: Problem) -> Certificate:
        earlier = self._earlier(tested, problem)
        if earlier and earlier.proof.core and earlier.progress.ending:
            return earlier
        with announcing(lambda: self.report(0, "compiling the prover, once")):
            tape = prepared_tape(problem.loop)
        before, seconds = earlier.progress if earlier else Progress(), self.request.seconds
        began = time.monotonic()
        self.report(0, "finding the equilibrium")
        with ThreadPoolExecutor(self.workers) as pool:
            threads = pool, self.workers
            so_far = earlier.proof if earlier else None
            prover = Prover(problem, tape, threads, began + seconds, so_far)
            paths = slice_paths(prover, problem)

            def certificate(sampling_seconds: float) -> Certificate:
                proof = prover.proof()
                progress = Progress(
                    estimated_share(prover, proof, sampling_seconds),
                    before.seconds + time.monotonic() - began,
                    before.box_steps + prover.box_steps,
                    prover.ending,
                )
                return Certificate(proof, self.request, problem.subject, progress, paths)

            next_save, sampling = began + _SAVE_SECONDS, min(0.03 * seconds, 3.0)
            try:
                while not prover.ending and (left := began + seconds - time.monotonic()) > sampling:
                    prover.advance(left - sampling)
                    self.report(1 - left / seconds, f"{percent(prover.region.proved)} proved")
                    if (now := time.monotonic()) > next_save:
                        self._store(tested, certificate(0))
                        next_save = now + max(_SAVE_SECONDS, 20 * (time.monotonic() - now))
            except KeyboardInterrupt:
                self._store(tested, certificate(0))
                raise
            result = certificate(sampling)
        self._store(tested, result)
        return result

    def _findings(self, tested: RunUnderTest, certificate: Certificate) -> Findings:
        findings = storage.findings_of(tested.run, tested.digest, self.request, [certificate.row()])
        return replace(findings, notes=tested.notes())

    def _store(self, tested: RunUnderTest, certificate: Certificate) -> Findings:
        findings = self._findings(tested, certificate)
        storage.save_certificate(tested.run, findings, certificate)
        return findings
