"""Prints the share of each source file's lines that the tests ran, and which they did not: coverage.py GCOV BUILD."""

import json
import subprocess
import sys
from collections import defaultdict
from itertools import groupby
from pathlib import Path


def line_counts(gcov: str, build: Path) -> dict[str, dict[int, int]]:
    counts: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    notes = [str(path) for path in build.rglob("*.gcno")]
    output = subprocess.run([gcov, "--json-format", "--stdout", *notes], capture_output=True, check=True).stdout
    for unit in output.splitlines():
        for file in json.loads(unit)["files"]:
            if file["file"].startswith(("src/", "grammar/")):
                for line in file["lines"]:
                    counts[file["file"]][line["line_number"]] += line["count"]
    return counts


def gaps(lines: dict[int, int]) -> list[str]:
    runs = [list(run) for missed, run in groupby(sorted(lines), lambda number: lines[number] == 0) if missed]
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]


def main(gcov: str, build: str) -> None:
    all_run = all_lines = 0
    for name, lines in sorted(line_counts(gcov, Path(build)).items()):
        run = sum(count > 0 for count in lines.values())
        print(f"{run / len(lines):6.1%}  {name}  {' '.join(gaps(lines))}".rstrip())
        all_run += run
        all_lines += len(lines)
    print(f"{all_run / all_lines:6.1%}  of {all_lines} lines")


if __name__ == "__main__":
    main(*sys.argv[1:])
