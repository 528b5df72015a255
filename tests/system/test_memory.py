"""Running out of memory is an error that the REPL survives."""

import os
import resource
import subprocess
import unittest
from pathlib import Path

NABLA = os.environ["NABLA"]
LIMIT_BYTES = 400_000_000


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (LIMIT_BYTES, LIMIT_BYTES))


@unittest.skipIf(b"__asan_init" in Path(NABLA).read_bytes(), "the sanitizer maps more than any limit allows")
class Memory(unittest.TestCase):
    def test_the_repl_keeps_its_names(self):
        for statement in [
            "x = rand(400000000)",
            'a = ["a"]; for i in 1..40 { a = concat(a, a) }',
            's = "ab"; for i in 1..40 { s = join([s, s]) }',
            '[[i, "a"] for i in 1..1e9]',
            "hessian(x -> sum(sin(x)^2))(ones(100000))",
            "sum(i*j for i in 1..1e9, j in 1..1e9)",
            "f(x) = { for i in 1..1e9 { x = sin(x) + 1 }; x }; d/dx f(x)",
        ]:
            with self.subTest(statement):
                run = subprocess.run(
                    [NABLA, "-e", "kept = 42", "-i"],
                    input=f"{statement}\nkept + 1\n",
                    capture_output=True,
                    encoding="utf-8",
                    preexec_fn=limit_memory,
                    timeout=120,
                    check=False,
                )
                self.assertIn("memory", run.stderr)
                self.assertIn("43", run.stdout)
