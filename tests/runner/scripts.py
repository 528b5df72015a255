"""Tests that are nabla text: scripts with expectations, examples, and the examples in the library's help.

# expect: TEXT          the next line of stdout; a case that expects one line must expect them all
# expect-match: REGEX   the same, by a pattern for the whole line
# expect-stderr: REGEX  found somewhere on stderr
# exit: N               0 unless given
# args: OPTIONS         put before the script's name
## name                 starts a case; what stands above the first is part of each
"""

import re
import shlex
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import pairwise, zip_longest
from pathlib import Path

from .job import Job, Outcome, Sandbox, verdict

DIRECTIVE = re.compile(r"# (expect[\w-]*|exit|args):(?: (.*))?$")
NOT_CONVERGED = 3


def first_difference(expected: list[tuple[int, str, str]], stdout: str) -> Iterator[str]:
    for wanted, line in zip_longest(expected, stdout.splitlines()):
        if wanted is None:
            yield f"unexpected output: {line}"
            return
        number, kind, text = wanted
        if line is None or not (line == text if kind == "expect" else re.fullmatch(text, line)):
            yield f"line {number} expects: {text}\n{'but got':>{len(str(number)) + 13}}: {line or '(nothing)'}"
            return


def run_script(path: Path, lines: list[str], sandbox: Sandbox) -> Outcome:
    # Its neighbours are there for a script to load or import.
    shutil.copytree(path.parent, sandbox.folder, dirs_exist_ok=True)
    (sandbox.folder / path.name).write_text("\n".join(lines))
    options, patterns, expected, code = [], [], [], 0
    for number, line in enumerate(lines, 1):
        if found := DIRECTIVE.search(line):
            kind, text = found[1], found[2] or ""
            match kind:
                case "args":
                    options += shlex.split(text)
                case "exit":
                    code = int(text)
                case "expect-stderr":
                    patterns.append(text)
                case "expect" | "expect-match":
                    expected.append((number, kind, text))
                case _:
                    return verdict([f"line {number}: there is no directive `{kind}`"])
    child = sandbox.run([sandbox.nabla, *options, path.name])
    faults = list(first_difference(expected, child.stdout)) if expected else []
    faults += [f"stderr lacks: {pattern}" for pattern in patterns if not re.search(pattern, child.stderr, re.M)]
    if child.returncode != code:
        faults.append(f"exit code {child.returncode}, not {code}")
    return verdict([*faults, child.stderr] if faults else [])


def script_jobs(path: Path) -> Iterator[Job]:
    lines = path.read_text().split("\n")
    starts = [i for i, line in enumerate(lines) if line.startswith("## ")]
    if not starts:
        yield Job("", partial(run_script, path, lines))
    for start, end in pairwise([*starts, len(lines)]):
        # Other cases become blank lines, so that errors give the file's own line numbers.
        case = lines[: starts[0]] + [""] * (start - starts[0]) + lines[start:end] + [""]
        yield Job(lines[start][3:], partial(run_script, path, case))


def run_example(text: str, sandbox: Sandbox) -> Outcome:
    """An example may show a run that does not converge, but no error."""
    (sandbox.folder / "example.nabla").write_text(text)
    child = sandbox.run([sandbox.nabla, "example.nabla"])
    return verdict([] if child.returncode in (0, NOT_CONVERGED) else [f"exit code {child.returncode}", child.stderr])


def library_jobs(path: Path) -> Iterator[Job]:
    text = path.read_text()
    for comment in re.finditer(r"(^#.*\n)+", text, re.M):
        if example := re.findall(r"^# > (.*\n)", comment[0], re.M):
            yield Job(f"line {len(text[: comment.start()].splitlines()) + 1}", partial(run_example, "".join(example)))
