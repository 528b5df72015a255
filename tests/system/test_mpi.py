"""A script gives the same answers under mpiexec. The jobs run on this machine, over loopback and shared memory."""

import json
import math
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

NABLA = os.path.abspath(os.environ["NABLA"])
MPIEXEC = ["mpiexec.hydra", "-launcher", "fork", "-iface", "lo", "-hosts", "127.0.0.1", "-n"]
# MPI's own memory is not nabla's to free.
ENVIRONMENT = os.environ | {"UCX_TLS": "self,sm", "ASAN_OPTIONS": "detect_leaks=0"}
PATIENCE_SECONDS = 120
ROWS = 301

NETWORK = """
net(p, X) = dense(dropout(tanh(batch_norm(dense(X, p[1]), p[2])), 0.2), p[3])
start = [layer(2, 5), norm_layer(5), layer(5, 3)]
r = minimize cross_entropy(net(p, stack(x, y)), k) over "d.csv" with momentum(0.05) from p = start %s
[r.value, r.gradient, sum(r.p[2].var)]
"""
SAME_ANSWERS = {
    "descent": 'r = minimize mse(a*x + b, y) over "d.csv" with gd(0.1) from (0, 0) for 50 steps; [r.a, r.b, r.value]',
    "auto": 'r = minimize log_loss(sigmoid(stack(x, y) @ w), k > 1) over "d.csv" from w = [0, 0]; [r.value, r.w[1]]',
    "sums within rows": 'r = minimize mse(a*(x - mean(x))/max(abs(y - a)), y/len(y)) over "d.csv" '
    "with newton from 1 for 3 steps; [r.a]",
    "an unknown for each row": 'r = minimize sum((u - y)^2) + l2(u) over "d.csv" with gd(0.1) '
    f"from u = zeros({ROWS}) for 5 steps; r.u",
    "network": NETWORK % "for 10 steps",
    "batches": NETWORK % 'using batch = 50, validate = "d.csv" for 2 epochs',
    "batches in order": NETWORK % "using batch = 37, shuffle = false for 2 epochs",
    "fit": 'r = fit y ~ a*exp(b*x) over "d.csv" from (1, 1); [r.a, r.b, r.stderr.a, r.rss, r.r2, r.dof]',
    "fit with no start": 'r = fit y ~ a*exp(b*x) over "d.csv"; [r.rss]',
    "missing cells": 'r = fit holes ~ a*x + b over "d.csv"; [r.a, r.b, r.dof]',
    "text": 'r = minimize mse(m, name == "odd") over "d.csv" with gd(0.5) from 0 for 1 steps; [r.m]',
}


class Jobs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        lines = ["x,y,k,holes,name"]
        for i in range(ROWS):
            x = i / ROWS
            y = 2 * math.exp(-x) + 0.1 * math.sin(7 * i)
            lines.append(f"{x},{y},{i * i % 3 + 1},{'' if i in (250, 290) else y},{'odd' if i % 2 else 'even'}")
        (self.folder / "d.csv").write_text("\n".join(lines))

    def start(self, processes, text):
        command = [*MPIEXEC, str(processes)] if processes > 1 else []
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        child = subprocess.Popen(
            [*command, NABLA, "--json", "-e", text], cwd=self.folder, env=ENVIRONMENT, text=True, **pipes
        )
        self.enterContext(child)
        self.addCleanup(child.terminate)
        return child

    def finish(self, processes, text):
        child = self.start(processes, text)
        out, errors = child.communicate(timeout=PATIENCE_SECONDS)
        return child.returncode, out, errors

    def test_the_answers_are_one_process_s_and_come_once(self):
        script = "\n".join(SAME_ANSWERS.values())
        _, alone, _ = self.finish(1, script)
        for processes in (2, 3):
            code, out, errors = self.finish(processes, script)
            self.assertEqual(code, 0, errors)
            self.assertEqual(errors.count("every process holds all the rows"), 1, errors)
            for name, expected, got in zip(SAME_ANSWERS, alone.splitlines(), out.splitlines(), strict=True):
                with self.subTest(name, processes=processes):
                    for a, b in zip(json.loads(expected), json.loads(got), strict=True):
                        self.assertAlmostEqual(a, b, delta=1e-11 * abs(a))

    def test_a_file_is_written_once_and_then_read_by_all(self):
        text = 'r = minimize mse(m, y) over "d.csv" with gd from 0 for 0.05 seconds\n'
        text += 'save(r, "r.json"); load("r.json").m == r.m'
        self.assertEqual(self.finish(2, text), (0, "true\n", ""))

    def test_errors_come_once(self):
        for text, words in {
            'minimize mse(m, holes) over "d.csv"': "row 251 has no value in column `holes`",
            'minimize mse(m, cumsum(y)) over "d.csv"': "ties each row to other rows",
            'minimize mse(m, y) over "absent.csv"': "error",
            'save(1, "absent/r.json")': "cannot write",
        }.items():
            with self.subTest(text):
                code, out, errors = self.finish(2, text)
                self.assertEqual((code, out, errors.count(words)), (1, "", 1), errors)

    def test_a_killed_process_ends_the_job(self):
        job = self.start(2, 'save(1, "begun.json"); minimize mse(m, y) over "d.csv" with gd from 0 for 1e4 seconds')
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (self.folder / "begun.json").exists():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

        def children(pid):
            return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

        (proxy,) = children(job.pid)
        os.kill(int(children(proxy)[-1]), signal.SIGKILL)
        out, errors = job.communicate(timeout=PATIENCE_SECONDS)
        self.assertNotEqual(job.returncode, 0)
        self.assertIn("Killed", out + errors)
