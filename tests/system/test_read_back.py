"""A printed formula of arrays, pasted back in, has the value of the derivative that it stands for."""

import json
import os
import subprocess
import unittest

GLOBALS = """
A = [[2, 0.3, -0.5], [0.7, 1.6, 0.4], [-0.2, 0.9, 1.8]]
M = [[1, 0.5, 2], [-0.4, 1.3, 0.6]]
b = [1.5, 0.4, -0.7]
x = [0.5, 1.2, 2]
y = [1, 0]
k = [3, 1, 1, 2]
"""

DERIVATIVES = [
    "grad (x' @ A @ x)/(x' @ x) wrt x",
    "hessian (x' @ A @ x)/(x' @ x) wrt x",
    "grad log_loss(sigmoid(M @ x), y) wrt x",
    "grad mse(M @ x, y) + l1(x) + l2(x) wrt x",
    "grad cross_entropy(M*x, [1, 3]) wrt x",
    "jacobian softmax(x) wrt x",
    "jacobian relu(A @ x + b) wrt x",
    "jacobian cumsum(x^2) wrt x",
    "jacobian x[2..3]*x[1..2] wrt x",
    "jacobian concat(x^2, M @ x) wrt x",
    "jacobian [x[1]*x[2], sin(x[3])] wrt x",
    "jacobian A @ x wrt A",
    "grad sum(cumsum(x)^2) wrt x",
    "grad sum((x[2..3] - x[1..2]^2)^2) wrt x",
    "grad sum(x[k]^3) wrt x",
    "grad sum(x[4 - i]*x[i]^2 for i in 1..3) wrt x",
    "grad sum(A[i, j]*x[i]*x[j]^2 for i in 1..3, j in 1..3 if i < j) wrt x",
    "grad sum(if x > 1 then x^2 else -x) wrt x",
    "grad max(x) + prod(x) + var(x) wrt x",
    "grad sum(stack(x, b*x)^2) wrt x",
    "grad sum(outer(x, x)*A') wrt x",
    "grad sum(solve(A, x)^2) wrt x",
    "grad sum(solve(A, x)^2) wrt A",
    "grad sum(A[:, 1]*A[2]) + A[1, 3]^2 wrt A",
    "grad sum(A[k]^2) wrt A",
    "grad sum(A[1..2, 2..3]^3) wrt A",
    "grad tr(A @ A) + sum(diag(A)^2) wrt A",
    "grad sum(A*A'*row(b)/col(x)) wrt A",
    "grad sum(sum(A, axis = 1)^2) + sum(mean(A, axis = 2)^3) wrt A",
    "grad sum(reshape(M, 3, 2) @ M) wrt M",
    "grad logdet(A' @ A) wrt A",
    "grad sum(cholesky(A' @ A)) wrt A",
    "hessian x[1]^2*x[2] + sum(x[2..3]^3) wrt x",
]


class ReadBack(unittest.TestCase):
    def value(self, text):
        done = subprocess.run(
            [os.environ["NABLA"], "--json", "-e", GLOBALS + text], capture_output=True, text=True, timeout=60
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def assert_close(self, got, want, formula):
        if isinstance(want, list):
            for pair in zip(got, want, strict=True):
                self.assert_close(*pair, formula)
        else:
            self.assertAlmostEqual(got, want, delta=1e-9 * (1 + abs(want)), msg=formula)

    def test_formulas_have_the_derivatives_value(self):
        for derivative in DERIVATIVES:
            with self.subTest(derivative):
                formula = self.value(derivative)
                self.assertIsInstance(formula, str)
                name = derivative.split()[-1]
                want = self.value(f"{derivative} at {name} = {name}")
                self.assert_close(self.value(formula), want, formula)
