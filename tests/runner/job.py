"""What every kind of test is made of."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
# A guard against hangs, with room for sanitizers on a busy machine.
TIMEOUT_SECONDS = 600


class Outcome(NamedTuple):
    passed: int = 0
    failed: int = 0
    report: str = ""


class Sandbox(NamedTuple):
    """An empty folder to work in, and the programs under test."""

    folder: Path
    build: Path

    @property
    def nabla(self) -> str:
        return str(self.build / "nabla")

    @property
    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
        return inherited | {
            "NABLA": self.nabla,
            "LC_ALL": "C.UTF-8",
            "XDG_STATE_HOME": str(self.folder / ".state"),
            "PYTHONDONTWRITEBYTECODE": "1",
            # A sanitizer's usual exit code is 1, which a test of an error would take for nabla's own.
            "ASAN_OPTIONS": "exitcode=99:allocator_may_return_null=1",
            "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
        }

    def run(self, command: Sequence[str]) -> subprocess.CompletedProcess[str]:
        with subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            process_group=0,
        ) as child:
            try:
                stdout, stderr = child.communicate(timeout=TIMEOUT_SECONDS)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
        return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)


class Job(NamedTuple):
    name: str
    run: Callable[[Sandbox], Outcome]


def verdict(faults: Sequence[str]) -> Outcome:
    return Outcome(failed=1, report="\n".join(faults)) if faults else Outcome(passed=1)
