// The optimizers that are written in C. Help, completion and `with` all read this table.
#pragma once

#include "optim/method.h"

// clang-format off

// X(name, parameters, help, example): the Method is NAME_method.
#define METHODS(X) \
    X(auto, "", \
      "The default optimizer. It picks a method from the objective's structure and size, scales the unknowns, " \
      "leaves saddles and goes on to the limit of rounding.", \
      "minimize 100*(y - x^2)^2 + (1 - x)^2 from (-1.2, 1)") \
    X(steepest, "", \
      "Steepest descent with an exact line search: each step goes to the lowest point along the gradient.", \
      "minimize x^2 + y^2/2 with steepest from (1, 1) for 3 steps") \
    X(cg, "", \
      "Nonlinear conjugate gradients (Polak-Ribière). It solves a quadratic in n unknowns in n steps, and keeps " \
      "only a few vectors.", \
      "minimize 2x^2 + x*y + y^2 - x with cg from (5, 5)") \
    X(bfgs, "", \
      "The quasi-Newton method of Broyden, Fletcher, Goldfarb and Shanno. It learns the inverse Hessian from " \
      "gradients, and keeps it as a matrix.", \
      "minimize 100*(y - x^2)^2 + (1 - x)^2 with bfgs from (-1.2, 1)") \
    X(lbfgs, "memory?", \
      "BFGS that keeps only its last `memory` steps (10 unless given), for many unknowns.", \
      "minimize sum((x - (1..100))^2 + x^4) with lbfgs(memory = 5) from x = zeros(100)") \
    X(trust, "", \
      "Newton's method in a trust region, with the exact Hessian, or its products where there are many unknowns. " \
      "It follows negative curvature, so it leaves saddles.", \
      "minimize x^2 + y^4 - 2y^2 with trust from (3, 0)") \
    X(lm, "", \
      "Levenberg-Marquardt, for a sum of squares in any spelling. It finds the residuals by itself.", \
      "minimize (x^2 + y - 11)^2 + (x + y^2 - 7)^2 with lm from (1, 1)") \
    X(nelder_mead, "", \
      "The simplex search of Nelder and Mead, which uses values alone. It suits a few unknowns.", \
      "minimize (x - 1)^2 + (x - y)^2 with nelder_mead from (0, 3)") \
    X(interior, "", \
      "The primal-dual interior-point method, with exact sparse derivatives. It is what `auto` uses under " \
      "constraints and at kinks.", \
      "maximize x*y with interior subject to x + y <= 10, x >= 0 from (1, 2)") \
    X(admm, "rho?", \
      "The alternating direction method of multipliers. Each step minimises the smooth terms, then applies the " \
      "proximal map of the `l1` and `abs` terms. It tunes the penalty `rho` unless that is given.", \
      "minimize sum((w - [3, 0.2, -2])^2)/2 + l1(w) with admm from ones(3)")

// clang-format on

#define METHOD_DECLARATION(name, ...) extern const Method name##_method;
METHODS(METHOD_DECLARATION)
#undef METHOD_DECLARATION

// Null where no row has this name.
const Method *method_find(const char *name);
