#include "cli/topics.h"

const Word language_topics[] = {
    {"operators", "+ - * / ^ @ ' .. < <= == != and or not",
     "All work per element, but for `@`, the matrix product, and `'`, the derivative or the transpose. Factors side by "
     "side multiply: `2x cos(x)`. Comparisons chain, and give truth values that count as 1 and 0.",
     "x = 3\n2x^2 - 1\n0 < x <= 5"},
    {"functions", "f(x, k = 2) = E",
     "Defines a function; `x -> E` is one without a name. Arguments may be given by name. `{ ...; value }` is a block "
     "with local names. Global names are looked up at the call.",
     "power(x, k = 2) = x^k\npower(2, k = 5)"},
    {"d/dx", "d/dx E",
     "The derivative of all of E, up to a comparison, a comma or a closing bracket. `d^2/dx^2 E` is the second, and "
     "`f'` is that of a function of one argument.",
     "d/dx sin(x^2)\nf(x) = x^3\nf''(2)"},
    {"unknowns", "a name with no value",
     "Inside a command or a derivative, a name with no value is an unknown, as is one named in `from`, `at` or `wrt`. "
     "Commands never assign to your names. `clear x` makes x an unknown again.",
     "a = 3\nminimize (x - a)^2"},
    {"indexing", "x[i], A[i, j], A[:, j], x[2..end], x[x > 0]",
     "Arrays are written `[1, 2]`, `[[1, 2], [3, 4]]` or `1..5`. Indices start at 1. An index may be a number, a "
     "range, "
     "an array of numbers, a mask, or `:` for a whole axis.",
     "A = [[1, 2, 3], [4, 5, 6]]\nA[:, end]"},
    {"records", "(name = value, ...)",
     "Fields are `p.w` or `p[\"w\"]`. A table is a record whose fields have the same number of rows; `d[1..10]` and "
     "`d[d.x > 0]` pick rows.",
     "d = (x = [1, -2, 3], name = [\"a\", \"b\", \"c\"])\nd[d.x > 0]"},
    {"if", "if C then A else B",
     "A branch where C is known, and a choice per element where it is an array or holds unknowns. Statements take the "
     "form `if C { ... } else { ... }`.",
     "f(n) = if n == 0 then 1 else n*f(n - 1)\nf(5)"},
    {"for", "for i in R { ... }",
     "A loop. `[E for i in R if C]` is a comprehension, which may also stand in a call of one argument.",
     "total = 0\nfor i in 1..4 { total += i }\nsum(i^2 for i in 1..4)"},
    {"while", "while C { ... }", "A loop that runs while C holds. C must not depend on an unknown.",
     "x = 100\nwhile x > 1 { x /= 2 }\nx"},
    {"optimizer", "optimizer NAME(lr = 0.1) { ... }",
     "Defines an optimizer for `with`. The body sees `x`, `g`, `value`, `t`, `epoch` and `f`, and steps by assigning "
     "`x`. `state m = 0` keeps a value from step to step.",
     "optimizer signed(lr = 0.5) { x -= lr*sign(g)/t }\nminimize x^2 with signed from 4 for 2 steps"},
    {"import", "import \"file.nabla\"", "Runs a file and keeps its names. The path starts from the importing file.",
     nullptr},
    {"ans", "ans", "The value that was shown last.", "2 + 3\n10ans"},
    {},
};

const Word repl_commands[] = {
    {"help", "help NAME", "Help on a function, command, optimizer or topic. Any other word is searched for.", nullptr},
    {"vars", "vars", "Lists your names and their values.", nullptr},
    {"clear", "clear NAME ...", "Forgets these names, or with none, all of them.", nullptr},
    {"quit", "quit", "Leaves the REPL, as Ctrl-D does.", nullptr},
    {},
};
