"""The help texts: the reference page is current, and each example runs."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

NABLA = os.path.abspath(os.environ["NABLA"])
PAGE = Path(__file__).resolve().parents[2] / "docs/library.md"
ENTRY = re.compile(r"^### (.+)\n\n`.+`\n\n((?:.+\n)*)(?:\n```\n((?s:.*?))\n```)?", re.MULTILINE)


def nabla(*arguments, folder=None):
    return subprocess.run(
        [NABLA, *arguments], cwd=folder, capture_output=True, encoding="utf-8", timeout=120, check=False
    )


class HelpTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.reference = nabla("--reference").stdout
        cls.entries = ENTRY.findall(cls.reference)

    def test_the_page_is_current(self):
        self.assertTrue(PAGE.read_text() == self.reference, "run: build/nabla --reference > docs/library.md")

    def test_each_entry_has_help_and_an_example(self):
        self.assertEqual(len(self.entries), self.reference.count("\n### "))
        self.assertGreater(len(self.entries), 100)
        lacking = [name for name, help_text, example in self.entries if not (help_text and example)]
        self.assertEqual(lacking, ["import"])  # which needs a second file

    def test_each_example_runs(self):
        for name, _, example in self.entries:
            with self.subTest(name), tempfile.TemporaryDirectory() as folder:
                done = nabla("-e", example, folder=folder)
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_help_from_the_command_line(self):
        self.assertIn("mse(p, y)", nabla("--help", "mse").stdout)
        self.assertEqual(nabla("--help", "nothing_of_the_kind").returncode, 2)


if __name__ == "__main__":
    unittest.main()
