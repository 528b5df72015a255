"""The code in the manual.

A page's `nabla` blocks run in order as one script. Its `nabla-repl` blocks are one session at a terminal, and must be
what that terminal shows, times aside; a line of `...` stands for any lines.
"""

import difflib
import os
import pty
import re
import select
import subprocess
import termios
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .job import TIMEOUT_SECONDS, Job, Outcome, Sandbox, verdict
from .scripts import run_example

PROMPTS = ("∇ ", "… ")
ROWS, COLUMNS = 40, 100
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
TIME = re.compile(r" *\b\d[\d.]* ?(?:[nµm]?s|min)\b")


def blocks(page: str, language: str) -> list[str]:
    """With blank lines for the rest of the page, so that errors give the page's line numbers."""
    kept, inside = [], False
    for line in page.splitlines():
        is_fence = line.startswith("```")
        kept.append(line if inside and not is_fence else "")
        if is_fence:
            inside = line.rstrip() == f"```{language}"
    return kept


def read_to_prompt(terminal: int, newlines: int) -> str:
    """What the terminal shows up to a prompt that follows this many newlines, or to the end of the session."""
    raw, shown = b"", ""
    while shown.count("\n") < newlines or shown.rpartition("\n")[2] not in PROMPTS:
        if not select.select([terminal], [], [], TIMEOUT_SECONDS)[0]:
            raise TimeoutError(f"no prompt after:\n{shown}")
        try:
            raw += os.read(terminal, 1 << 16)
        except OSError:
            break
        lines = ESCAPE.sub("", raw.decode(errors="replace")).split("\n")
        shown = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
    return shown


def converse(typed: list[str], sandbox: Sandbox) -> list[str]:
    terminal, far_end = pty.openpty()
    termios.tcsetwinsize(far_end, (ROWS, COLUMNS))
    environment = sandbox.environment | {"TERM": "xterm", "NO_COLOR": "1", "INPUTRC": os.devnull}
    with subprocess.Popen(
        [sandbox.nabla], cwd=sandbox.folder, env=environment, stdin=far_end, stdout=far_end, stderr=far_end
    ) as child:
        os.close(far_end)
        try:
            shown, output = [], read_to_prompt(terminal, 0)
            for line in typed:
                prompt = output.rpartition("\n")[2]
                os.write(terminal, f"{line}\n".encode())
                output = read_to_prompt(terminal, 1)
                shown += [prompt + line, *output.split("\n")[1:-1]]
            return shown
        finally:
            child.kill()
            os.close(terminal)


def comparable(lines: list[str]) -> list[str]:
    return [TIME.sub(" TIME", line).rstrip() for line in lines if line.strip()]


def run_transcript(lines: list[str], sandbox: Sandbox) -> Outcome:
    typed = [line[2:] for line in lines if line.startswith(PROMPTS)]
    wanted, shown = comparable(lines), comparable(converse(typed, sandbox))
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + "\n" for line in wanted)
    if re.fullmatch(pattern, "".join(f"{line}\n" for line in shown)):
        return verdict([])
    return verdict(list(difflib.unified_diff(wanted, shown, "the page", "the terminal", lineterm="")))


def page_jobs(path: Path) -> Iterator[Job]:
    page = path.read_text()
    if any(code := blocks(page, "nabla")):
        yield Job("code", partial(run_example, "\n".join(code) + "\n"))
    if any(transcript := blocks(page, "nabla-repl")):
        yield Job("transcript", partial(run_transcript, transcript))
