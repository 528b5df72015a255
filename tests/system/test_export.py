"""Exported C compiles without warnings and gives nabla's own numbers; exported dot is a graph."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

NABLA = os.environ["NABLA"]

DRIVER = """
#include "{stem}.c"
#include <stdio.h>
int main(void) {{
    double point[] = {{{point}}}, gradient[{size}];
    printf("%.17g\\n", {stem}_and_gradient(point, gradient));
    for (int k = 0; k < {size}; k++) printf("%.17g\\n", gradient[k]);
}}
"""

# Each is a function of one vector, with its length.
FUNCTIONS = {
    "scalars": ("sigmoid(x[1])*softplus(x[2]) + tanh(x[3])^2 + mod(x[1], 0.3) + max(x[1], x[2]) + abs(x[3])", 3),
    "special": ("gamma(x[1] + 2) + lgamma(x[2] - 3.1) + polygamma(1, x[3] + 1) + erf(x[1])", 3),
    "chain": ("sum(100*(x[2..end] - x[1..(end - 1)]^2)^2) + logsumexp(x) + norm(x)", 40),
    "data": ("mean(log(1 + exp(sin(outer(1..3000, 1..7))@x)))", 7),
    "moves": ("sum(cumsum(x)*sort(x)) + sum(x[[3, 1, 3, 20]]^3) + prod(x[1..4])", 20),
    "pairs": ("sum(1/(1 + (x[i] - x[j])^2) for i in 1..9, j in (i + 1)..10)", 10),
    "matrices": ("logdet(S(x)) + det(M(x)) + sum(inv(S(x))) + sum(solve(S(x), x[1..3])) + sum(cholesky(S(x)))", 9),
    "singular": (
        "det(M(x)*row([1, 1, 0]) + outer([0, 0, 0], x[1..3])) + det(M(x - stop_gradient(x)) + diag([2, 3, 0]))",
        9,
    ),
    "constant": ("0*x[1] + 2", 2),
}
HELPERS = "M(x) = reshape(x, 3, 3)\nS(x) = M(x)@M(x)' + eye(3)\n"


def flat(value):
    return [number for item in value for number in flat(item)] if isinstance(value, list) else [value]


class Export(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_here(self, *command, code=0):
        child = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=60)
        self.assertEqual(child.returncode, code, child.stderr)
        return child

    def nabla(self, script, code=0):
        return self.run_here(NABLA, "--json", "-e", script, code=code)

    def expect_numbers(self, stem, point, wanted):
        driver = DRIVER.format(stem=stem, point=", ".join(map(repr, point)), size=len(point))
        (self.folder / "driver.c").write_text(driver)
        self.run_here("cc", "-std=c99", "-pedantic", "-O1", "-Wall", "-Wextra", "-Werror", "driver.c", "-lm")
        found = [float(line) for line in self.run_here("./a.out").stdout.split()]
        self.assertEqual(len(found), len(wanted))
        for a, b in zip(found, wanted, strict=True):
            self.assertAlmostEqual(a, b, delta=1e-11 * (1 + abs(b)))

    def test_value_and_gradient(self):
        for stem, (formula, size) in FUNCTIONS.items():
            with self.subTest(stem):
                script = f'{HELPERS}f(x) = {formula}\np = sin(1..{size})/2\nexport f to "{stem}.c" at x = p\n'
                answer = json.loads(self.nabla(script + "(point = p, value = f(p), slope = grad(f)(p))").stdout)
                self.expect_numbers(stem, answer["point"], [answer["value"], *answer["slope"]])

    def test_unknowns_lie_one_after_another(self):
        self.nabla('export b*sum(p.W^2) + p.c to "net.c" at b = 1, p = (W = zeros(2, 2), c = 0)')
        self.assertIn("point[1..4] is p.W, a 2×2 matrix", (self.folder / "net.c").read_text())
        self.expect_numbers("net", [2.0, 1.0, 2.0, 3.0, 4.0, 5.0], [65, 30, 4, 8, 12, 16, 1])

    def test_names_stay_text(self):
        self.nabla('export (θ*int + # a comment ??/ \\\n double*v1) to "2 odd *name.c"')
        (self.folder / "2 odd *name.c").rename(self.folder / "f_2_odd_name.c")
        self.expect_numbers("f_2_odd_name", [1.0, 1.0, 1.0, 1.0], [2, 1, 1, 1, 1])

    def test_a_refusal_leaves_the_old_file(self):
        (self.folder / "f.c").write_text("old")
        for subject, cause in [
            ('[x, x^2] to "f.c"', "a vector of 2"),
            ('eigvals([[x, 1], [1, 2]])[1] to "f.c"', "`eig"),
            ('x^2 to "f.txt"', "kind of file"),
            ('x^2 to "nowhere/f.c"', "nowhere"),
        ]:
            self.assertIn(cause, self.nabla(f"export {subject}", code=1).stderr)
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["old"])

    def test_dot(self):
        self.nabla('f(x) = sin(x)*x\nexport f\' to "f.dot"')
        text = (self.folder / "f.dot").read_text()
        self.assertIn("digraph", text)
        self.assertIn("cos", text)
        if shutil.which("dot"):
            self.run_here("dot", "-Tsvg", "f.dot")
