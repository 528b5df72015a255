"""A hot run gives the same answer whatever the C compiler does, and the same bits on any number of threads."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

NABLA = os.environ["NABLA"]

CURVE = """
secret_times = linspace(0, 10, 50000)
y = 2.5*exp(-0.3*secret_times) + 0.1*sin((1..50000)*0.37)
minimize mse(secret_a*exp(-b*secret_times), y) with adam(0.01) from secret_a = 1, b = 0.1 for 2000 steps
"""


class Compiler(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.scratch = self.folder / "tmp"
        self.scratch.mkdir()

    def start(self, *options, compiler=None):
        """`compiler` is the shell script that stands for cc; without one, there is none on the PATH."""
        if compiler:
            (self.folder / "cc").write_text(f"#!/bin/sh\nPATH='{os.environ['PATH']}'\n{compiler}\n")
            (self.folder / "cc").chmod(0o755)
        child = subprocess.Popen(
            [NABLA, "--json", *options, "-e", CURVE],
            cwd=self.folder,
            env=os.environ | {"PATH": str(self.folder), "TMPDIR": str(self.scratch)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(child.kill)
        return child

    def result(self, *options, compiler=None):
        child = self.start(*options, compiler=compiler)
        output, errors = child.communicate(timeout=120)
        self.assertEqual((child.returncode, errors), (0, ""))
        self.assertEqual(list(self.scratch.iterdir()), [])
        return json.loads(output)

    def test_no_compiler_and_a_working_one_agree(self):
        plain = self.result()
        real = f'cat "$TMPDIR"/*.c >>seen; {shutil.which("cc")} "$@" && stat -c %a "$TMPDIR" >mode'
        compiled = self.result(compiler=real)
        self.assertAlmostEqual(compiled["value"], plain["value"], delta=1e-10 * plain["value"])
        self.assertEqual((self.folder / "mode").read_text(), "700\n")
        self.assertNotIn("secret", (self.folder / "seen").read_text())

    def test_a_broken_compiler_is_as_good_as_none(self):
        wanted = self.result()["at"]
        for compiler in ["echo no; echo no >&2; exit 1", "exit 0", 'echo junk >"$TMPDIR/plan.so"', "exec sleep 100"]:
            with self.subTest(compiler):
                self.assertEqual(self.result(compiler=compiler)["at"], wanted)

    def test_threads_change_no_bit(self):
        for compiler in [None, f'exec {shutil.which("cc")} "$@"']:
            one, *others = (self.result("--threads", count, compiler=compiler) for count in "123")
            for other in others:
                self.assertEqual((other["value"], other["at"]), (one["value"], one["at"]))

    def test_ctrl_c_ends_the_compiler(self):
        child = self.start(compiler="echo $$ >pid.new; mv pid.new pid; exec sleep 100")
        while child.poll() is None and not (self.folder / "pid").exists():
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        self.assertIn("interrupted", "".join(child.communicate(timeout=60)))
        self.assertFalse(Path("/proc", (self.folder / "pid").read_text().strip()).exists())
        self.assertEqual(list(self.scratch.iterdir()), [])
