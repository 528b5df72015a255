"""Long runs as a process: Ctrl-C, checkpoints and the progress line."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

NABLA = os.path.abspath(os.environ["NABLA"])
PATIENCE_SECONDS = 60
SETTING = "x = linspace(-1, 1, 50); y = sin(3x); loss(a, b) = mse(a*tanh(b*x), y)\n"
TRAIN = "minimize loss with adam(0.01) over x, y using batch = 8"


class LongRuns(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, text, **streams):
        child = subprocess.Popen([NABLA, "--json", "-e", SETTING + text], cwd=self.folder, **streams)
        self.enterContext(child)
        self.addCleanup(child.kill)
        return child

    def last_value(self, text):
        child = self.start(text, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, errors = child.communicate(timeout=PATIENCE_SECONDS)
        self.assertEqual((child.returncode, errors), (0, b""))
        return json.loads(out.splitlines()[-1])

    def start_checkpointed(self, **streams):
        child = self.start(
            f'{TRAIN}, checkpoint = "run.json", checkpoint_every = 0.02 from (1, 1) for 1e4 seconds', **streams
        )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (self.folder / "run.json").exists():
            self.assertLess(time.monotonic(), deadline)
            self.assertIsNone(child.poll())
            time.sleep(0.01)
        return child

    def assert_resumes(self):
        gap = self.last_value(
            f'rest = {TRAIN} from load("run.json") for 20 steps\n'
            f"whole = {TRAIN} from (1, 1) for rest.steps steps\n"
            "abs(whole.a - rest.a) + abs(whole.b - rest.b)"
        )
        self.assertLess(gap, 1e-7)

    def test_a_killed_run_goes_on_from_its_checkpoint(self):
        child = self.start_checkpointed()
        child.kill()
        child.wait()
        self.assert_resumes()

    def test_ctrl_c_shows_the_result_and_keeps_it_for_resuming(self):
        child = self.start_checkpointed(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        child.send_signal(signal.SIGINT)
        out, _ = child.communicate(timeout=PATIENCE_SECONDS)
        result = json.loads(out)
        self.assertEqual((child.returncode, result["status"]), (130, "interrupted"))
        self.assertEqual(self.last_value('load("run.json").steps'), result["steps"])
        self.assert_resumes()

    def test_progress_reaches_a_terminal(self):
        terminal, far_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, far_end)
        self.start(f"{TRAIN}, validate = (x = x, y = y) from (1, 1) for 1e4 seconds", stderr=far_end)
        shown = b""
        while not re.search(r"step \d+  epoch \d+  loss \S+  validation \S+  [▁-█]+", shown.decode(errors="replace")):
            self.assertTrue(select.select([terminal], [], [], PATIENCE_SECONDS)[0], shown)
            shown += os.read(terminal, 1 << 16)
            self.assertLess(len(shown), 10_000)

    def test_no_progress_reaches_a_pipe(self):
        self.assertGreaterEqual(self.last_value(f"{TRAIN} from (1, 1) for 0.7 seconds")["seconds"], 0.7)
