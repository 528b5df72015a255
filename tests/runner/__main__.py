"""Runs nabla's tests in parallel, each in an empty folder."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from .job import ROOT, Job, Outcome, Sandbox, verdict
from .pages import page_jobs
from .programs import check_jobs, unittest_jobs
from .scripts import library_jobs, script_jobs

# The slowest come first, so that no core is left alone with one at the end.
KINDS: dict[str, Callable[[Path], Iterator[Job]]] = {
    "tests/system/test_*.py": unittest_jobs,
    "tests/unit/*_test.c": check_jobs,
    "examples/*.nabla": script_jobs,
    "README.md": page_jobs,
    "docs/*.md": page_jobs,
    "tests/scripts/*/*.nabla": script_jobs,
    "stdlib/*.nabla": library_jobs,
}


def find_jobs(chosen: list[Path]) -> Iterator[Job]:
    for pattern, jobs_of in KINDS.items():
        for path in sorted(ROOT.glob(pattern)):
            if any(path.is_relative_to(choice.resolve()) for choice in chosen):
                for job in jobs_of(path):
                    yield job._replace(name=f"{path.relative_to(ROOT)}{job.name and ': '}{job.name}")


def run_job(build: Path, job: Job) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="nabla-test-") as folder:
        try:
            return job.run(Sandbox(Path(folder), build))
        except (OSError, ValueError, re.error, subprocess.TimeoutExpired) as error:
            return verdict([str(error)])


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.runner", description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder that holds the programs")
    parser.add_argument("-k", metavar="WORD", default="", help="only tests with this in their name")
    parser.add_argument("files", type=Path, nargs="*", default=[ROOT], metavar="FILE_OR_FOLDER")
    options = parser.parse_args()
    jobs = [job for job in find_jobs(options.files) if options.k in job.name]
    if not jobs:
        parser.error("there are no such tests")

    passed = failed = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for job, outcome in zip(jobs, pool.map(partial(run_job, options.build.resolve()), jobs), strict=True):
            passed += outcome.passed
            failed += outcome.failed
            if outcome.report:
                print("FAIL" if outcome.failed else "note", job.name)
                print(textwrap.indent(outcome.report.rstrip(), "    "), flush=True)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
