#include "syntax/words.h"

#include "syntax/parse.h"

#include <string.h>

#define TAKES(clause) CLAUSE_BIT(CLAUSE_##clause)

constexpr unsigned RUN_CLAUSES = TAKES(WITH) | TAKES(FROM) | TAKES(SUBJECT_TO) | TAKES(FOR) | TAKES(UNTIL) |
                                 TAKES(OVER) | TAKES(USING) | TAKES(TRACE);
constexpr unsigned DERIVATIVE_CLAUSES = TAKES(WRT) | TAKES(AT);

const CommandWord command_words[COMMAND_COUNT] = {
    [COMMAND_MINIMIZE] = {{"minimize", "minimize E",
                           "Finds the values of the unknowns that make E least. The result holds the point (`r.x`), "
                           "`value`, `status`, `steps` and `history`.",
                           "minimize x^2 + 2x with gd(0.1) from 10"},
                          RUN_CLAUSES},
    [COMMAND_MAXIMIZE] = {{"maximize", "maximize E", "Finds the values of the unknowns that make E greatest.",
                           "maximize 4x - x^2 from 0"},
                          RUN_CLAUSES},
    [COMMAND_FIT] = {{"fit", "fit Y ~ MODEL",
                      "Fits the unknowns of MODEL to data by least squares. The result adds `stderr`, `interval`, "
                      "`r2` and `predict`.",
                      "d = (x = [1, 2, 3, 4], y = [3.1, 4.9, 7.2, 8.8])\nfit y ~ a*x + b over d"},
                     RUN_CLAUSES},
    [COMMAND_DIFF] = {{"diff", "diff E",
                       "The derivative of a formula or function. `f'`, `d/dx E` and `diff(E, x, n)` are other ways "
                       "to write it.",
                       "diff a*x^3 wrt x"},
                      DERIVATIVE_CLAUSES,
                      true},
    [COMMAND_GRAD] = {{"grad", "grad E",
                       "The gradient of a formula or function. `grad(f)` is the gradient as a function.",
                       "grad x^2*y at x = 3, y = 1"},
                      DERIVATIVE_CLAUSES,
                      true},
    [COMMAND_JACOBIAN] = {{"jacobian", "jacobian E", "The matrix of first derivatives, with a row for each output.",
                           "jacobian [x*y, x + y] at (2, 3)"},
                          DERIVATIVE_CLAUSES,
                          true},
    [COMMAND_HESSIAN] = {{"hessian", "hessian E", "The matrix of second derivatives.", "hessian x^3 + x*y at (1, 2)"},
                         DERIVATIVE_CLAUSES,
                         true},
    [COMMAND_CHECK] = {{"check", "check A = B",
                        "Tests whether both sides are the same function, and names the likely slip if not. `check E` "
                        "holds the gradient of E against finite differences.",
                        "check d/dx sin(x^2) = 2x cos(x^2)"},
                       TAKES(AT)},
    [COMMAND_EXPLAIN] = {{"explain", "explain E",
                          "Derives E rule by rule. With `at`, shows the backpropagation table at that point.",
                          "explain x*sin(x^2)"},
                         DERIVATIVE_CLAUSES},
    [COMMAND_ANALYZE] = {{"analyze", "analyze E",
                          "Finds the critical points of E and tells whether it is convex. With `at`, tells what kind "
                          "of point that is.",
                          "analyze x^3 - 3x"},
                         TAKES(AT)},
    [COMMAND_PLOT] = {{"plot", "plot ITEM, ...",
                       "Draws curves, contours, points (`y ~ x`), level curves (`A = B`) and the results of runs, in "
                       "the terminal or into a file.",
                       "plot sin(x), cos(x) for x in -3..3"},
                      TAKES(FOR) | TAKES(AT) | TAKES(OVER) | TAKES(USING) | TAKES(TO)},
    [COMMAND_EXPORT] = {{"export", "export f to FILE",
                         "Writes the value and gradient of f as C (`.c`), or its graph for Graphviz (`.dot`). `at` "
                         "gives the shapes.",
                         "f(x, y) = x^2 + 3y^2\nexport f to \"f.c\""},
                        TAKES(TO) | TAKES(AT)},
};

const ClauseWord clause_words[CLAUSE_COUNT] = {
    [CLAUSE_WITH] = {{"with", "with OPTIMIZER, ...", "The optimizer, `auto` unless given. Several of them race.",
                      "minimize x^2 with gd(0.1), momentum(0.1) from 10"},
                     HOLDS_OPTIMIZERS},
    [CLAUSE_FROM] = {{"from", "from POINT",
                      "The start: `10`, `(1, 2)`, `w = zeros(3), b = 0`, or an earlier result to go on from.",
                      "minimize (x - 1)^2 + y^2 from x = 5, y = 5"},
                     HOLDS_POINT},
    [CLAUSE_AT] = {{"at", "at POINT",
                    "The values of the unknowns: `2`, `(1, 2)` or `x = 1, y = 2`. It may follow any expression.",
                    "d/dx x^3 at x = 2"},
                   HOLDS_POINT},
    [CLAUSE_WRT] = {{"wrt", "wrt x, ...", "The unknowns to differentiate by, in order.", "grad a*x^2 + y wrt x, y"},
                    HOLDS_NAMES},
    [CLAUSE_SUBJECT_TO] = {{"subject to", "subject to C, ...",
                            "Constraints, each a comparison with `<=`, `>=` or `==`. They may chain, and work per "
                            "element.",
                            "minimize x^2 + y^2 subject to x + y >= 2"},
                           HOLDS_COMPARISONS},
    [CLAUSE_FOR] = {{"for", "for N steps", "How long to run, in `steps`, `epochs` or `seconds`.",
                     "minimize x^2 with gd(0.1) from 10 for 5 steps"},
                    HOLDS_COUNT},
    [CLAUSE_UNTIL] = {{"until", "until gradient < A",
                       "When to stop: a bound on `gradient`, `change`, `move` or `value`, or several joined by `or`.",
                       "minimize x^2 with gd(0.1) from 10 until gradient < 0.001"},
                      HOLDS_ONE},
    [CLAUSE_OVER] = {{"over", "over DATA",
                      "The data: a table or a file, whose columns become names, or arrays by name.",
                      "d = (y = [4, 8, 9])\nminimize mean((m - y)^2) over d"},
                     HOLDS_VALUES},
    [CLAUSE_USING] =
        {{"using", "using name = value, ...",
          "Settings: `batch`, `shuffle`, `validate`, `patience`, `clip`, `restarts`, `seed`, "
          "`checkpoint`, `checkpoint_every`, `track`, `expect`, `likelihood`; for a fit also `sigma` and `loss`.",
          "minimize x^2 with gd(0.1) from 10 for 3 steps using clip = 1"},
         HOLDS_SETTINGS},
    [CLAUSE_TRACE] = {{"trace", "trace N", "Prints every step, or every Nth.",
                       "minimize x^2 with gd(0.1) from 10 for 3 steps trace"},
                      HOLDS_ONE_OR_NONE},
    [CLAUSE_TO] = {{"to", "to FILE", "The file to write. Its ending gives the format.",
                    "plot x^2 for x in -1..1 to \"parabola.svg\""},
                   HOLDS_ONE},
};

static const ClauseWord plot_clause_words[CLAUSE_COUNT] = {
    [CLAUSE_FOR] = {{"for", "for x in A..B, ...", "The ranges of a plot: one for curves, two for contours.",
                     "plot x^2 + 3y^2 for x in -2..2, y in -2..2"},
                    HOLDS_RANGES},
    [CLAUSE_USING] =
        {{"using", "using name = value, ...",
          "Settings of a plot: `title`, `xlabel`, `ylabel`, `log`, `surface`; for points also `error` and `color`.",
          "plot exp(x) for x in 0..10 using log = \"y\", title = \"Growth\""},
         HOLDS_SETTINGS},
};

const ClauseWord *clause_of(Command command, ClauseKind clause) {
    return command == COMMAND_PLOT && plot_clause_words[clause].about.word ? &plot_clause_words[clause]
                                                                           : &clause_words[clause];
}

const char *const unit_words[] = {[UNIT_STEPS] = "steps", [UNIT_EPOCHS] = "epochs", [UNIT_SECONDS] = "seconds"};

const char *command_word(Command command) {
    return command_words[command].about.word;
}

static bool is_first_word(Name name, const char *words) {
    return *name == *words && strlen(name) == strcspn(words, " ") && g_str_has_prefix(words, name);
}

Command command_named(Name name) {
    Command command = 0;
    while (command < COMMAND_COUNT && !is_first_word(name, command_word(command))) {
        command++;
    }
    return command;
}

ClauseKind clause_named(Name name) {
    ClauseKind clause = 0;
    while (clause < CLAUSE_COUNT && !is_first_word(name, clause_words[clause].about.word)) {
        clause++;
    }
    return clause;
}

Unit unit_named(Name name) {
    for (Unit unit = UNIT_STEPS; unit <= UNIT_SECONDS; unit++) {
        // The plural's s may be left out: `for 1 step`.
        if (g_str_has_prefix(unit_words[unit], name) && strlen(name) + 1 >= strlen(unit_words[unit])) {
            return unit;
        }
    }
    return UNIT_NONE;
}

bool is_textbook_function(Name name) {
    static const char *const names[] = {"sin",  "cos",  "tan",  "sec", "csc", "cot", "asin", "acos", "atan",
                                        "sinh", "cosh", "tanh", "log", "ln",  "exp", "sqrt", "abs",  nullptr};
    return g_strv_contains(names, name);
}
