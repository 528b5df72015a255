"""Tests that count for themselves: Check programs and unittest modules."""

import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .job import ROOT, Job, Outcome, Sandbox


def tally(child: subprocess.CompletedProcess[str], total: int, failed: int) -> Outcome:
    """A program that crashes or runs no test has failed, whatever it has counted."""
    passed = max(total - failed, 0)
    if child.returncode == 0 and total > 0 and failed == 0:
        return Outcome(passed)
    return Outcome(passed, max(failed, 1), f"{child.stdout}{child.stderr}exit code {child.returncode}")


def run_check(path: Path, sandbox: Sandbox) -> Outcome:
    child = sandbox.run([str(sandbox.build / path.relative_to(ROOT).with_suffix(""))])
    counts = re.findall(r"Checks: (\d+), Failures: (\d+), Errors: (\d+)", child.stdout)
    return tally(child, sum(int(row[0]) for row in counts), sum(int(row[1]) + int(row[2]) for row in counts))


def run_unittest(path: Path, sandbox: Sandbox) -> Outcome:
    child = sandbox.run([sys.executable, "-m", "unittest", "discover", "-s", str(path.parent), "-p", path.name])
    summary = child.stderr.rpartition("\nRan ")[2]
    ran = re.match(r"\d+", summary)
    counts = {kind: int(count) for kind, count in re.findall(r"(failures|errors|skipped)=(\d+)", summary)}
    skipped = counts.pop("skipped", 0)
    outcome = tally(child, int(ran[0]) if ran else 0, sum(counts.values()))
    if skipped and not outcome.failed:
        return Outcome(max(outcome.passed - skipped, 0), report=f"{skipped} skipped")
    return outcome


def check_jobs(path: Path) -> Iterator[Job]:
    yield Job("", partial(run_check, path))


def unittest_jobs(path: Path) -> Iterator[Job]:
    yield Job("", partial(run_unittest, path))
