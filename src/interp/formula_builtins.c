// The library's functions on formulas.
#include "interp/eval.h"
#include "interp/function.h"
#include "print/formula.h"

static bool call_latex(Interp *in, Arguments arguments, Value *out) {
    g_auto(Value) formula = NO_VALUE;
    Value subject = arguments.value[0];
    if (subject.kind != VALUE_FUNCTION) {
        formula = value_copy(subject);
    } else if (!function_formula(in, subject, &formula)) {
        return false;
    }
    NodeId root;
    g_autoptr(GString) text = g_string_new(nullptr);
    if (!settle(in, &formula) || !as_node(in, formula, &root) ||
        !formula_print(in->diag, text, in->graph, root, NOTATION_LATEX)) {
        return false;
    }
    *out = value_text(text->str);
    return true;
}

const Builtin formula_builtins[] = {
    {.name = "latex",
     .parameters = "formula",
     .call = call_latex,
     .help = "A formula, a function such as f', a number or a matrix as LaTeX text, for use in maths mode.",
     .example = "latex(d/dx sqrt(x))"},
    {},
};
