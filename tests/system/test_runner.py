"""The runner fails what it should. A shell stands in for nabla, so that a script can print and exit as it likes."""

import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests.runner.job import Sandbox  # noqa: E402
from tests.runner.pages import page_jobs  # noqa: E402
from tests.runner.programs import unittest_jobs  # noqa: E402
from tests.runner.scripts import library_jobs, script_jobs  # noqa: E402

STAND_IN = """#!/bin/sh
[ $# = 0 ] || exec sh "$@"
while printf '∇ ' && read -r line; do eval "$line"; done
"""


class Runner(unittest.TestCase):
    def failures(self, jobs_of, text):
        with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as scratch:
            nabla, path = Path(source, "nabla"), Path(source, "test_file.py")
            nabla.write_text(STAND_IN)
            nabla.chmod(0o755)
            path.write_text(text)
            return [job.run(Sandbox(Path(scratch), Path(source))).failed for job in jobs_of(path)]

    def test_scripts(self):
        for text, failures in {
            "echo 1 # expect: 1": [0],
            "echo 12 # expect: 1": [1],
            "echo 12 # expect-match: 1": [1],
            "echo 12 # expect-match: 1.": [0],
            "echo 1; echo 2 # expect: 1": [1],
            "# expect: 1": [1],
            "# expect-typo: 1": [1],
            "exit 3": [1],
            "echo bad >&2; exit 1\n# exit: 1\n# expect-stderr: b.d": [0],
            "echo bad # expect-stderr: bad": [1],
            "# args: -e\nfalse; true": [1],
            "x=1\n## a\necho $x # expect: 1\nx=2\n## b\necho $x # expect: 2": [0, 1],
        }.items():
            self.assertEqual(self.failures(script_jobs, text), failures, text)

    def test_pages(self):
        for text, failures in {
            "```nabla\nx=3\n```\nexit 1\n```nabla\nexit ${x:-1}\n```": [0],
            "```nabla\nexit 1\n```": [1],
            "```sh\nexit 1\n```": [],
            "```nabla-repl\n∇ echo a in 2 ms\na in 0.5 ms\n∇ seq 5\n1\n...\n5\n```": [0],
            "```nabla-repl\n∇ echo a\nb\n```": [1],
            "```nabla-repl\n∇ echo a\n```": [1],
        }.items():
            self.assertEqual(self.failures(page_jobs, text), failures, text)

    def test_library_examples(self):
        self.assertEqual(
            self.failures(library_jobs, "# Good.\n# > true\nf\n# Bad.\n# > false\ng\n# None.\nh\n"), [0, 1]
        )

    def test_modules(self):
        module = "import unittest\nclass T(unittest.TestCase):\n  def test(self): "
        for text, failures in {module + "pass": [0], module + "self.fail()": [1], "": [1]}.items():
            self.assertEqual(self.failures(unittest_jobs, text), failures, text)
