// The shape of the tree, and what the parser tells the REPL. Refusals are in tests/scripts/syntax.
#include "support/suite.h"
#include "syntax/parse.h"
#include "syntax/words.h"

static const char *const kind_names[] = {
    [AST_TEXT] = "text",   [AST_ALL] = "all",       [AST_COMPARE] = "compare", [AST_RANGE] = "..",
    [AST_PRIME] = "'",     [AST_CALL] = "call",     [AST_INDEX] = "index",     [AST_FIELD] = ".",
    [AST_LIST] = "list",   [AST_RECORD] = "record", [AST_NAMED] = "named",     [AST_COMPREHENSION] = "each",
    [AST_IN] = "in",       [AST_FUNCTION] = "fn",   [AST_IF] = "if",           [AST_BLOCK] = "block",
    [AST_BODY] = "body",   [AST_DERIVATIVE] = "d",  [AST_AT] = "at",           [AST_EQUATION] = "equation",
    [AST_MODEL] = "~",     [AST_ASSIGN] = "=",      [AST_DEFINE] = "define",   [AST_FOR] = "for",
    [AST_WHILE] = "while", [AST_OPTIMIZER] = "opt", [AST_STATE] = "state",     [AST_IMPORT] = "import",
    [AST_UNARY] = "",      [AST_BINARY] = "",
};

static const char *const operator_names[] = {"", "+", "-", "*", "beside", "/", "^", "@", "and", "or", "neg", "not"};

static void append_tree(GString *out, const Ast *ast);

static void append_trees(GString *out, int count, const Ast *const *trees) {
    for (int k = 0; k < count; k++) {
        append_tree(g_string_append(out, out->len ? " " : ""), trees[k]);
    }
}

static void append_tree(GString *out, const Ast *ast) {
    if (ast->kind == AST_NUMBER) {
        g_string_append_printf(out, "%g", ast->number);
        return;
    }
    if (ast->kind == AST_NAME) {
        g_string_append(out, ast->name);
        return;
    }
    bool is_command = ast->kind == AST_COMMAND;
    g_string_append_printf(out, "(%s%s%s%s", is_command ? command_word(ast->command) : kind_names[ast->kind],
                           operator_names[ast->oper], ast->name ? ":" : "", ast->name ? ast->name : "");
    append_trees(out, ast->count, ast->child);
    for (ClauseKind clause = 0; is_command && clause < CLAUSE_COUNT; clause++) {
        if (ast->clauses[clause]) {
            g_string_append_printf(out, " [%s", clause_words[clause].about.word);
            append_trees(out, ast->clauses[clause]->count, ast->clauses[clause]->item);
            g_string_append_c(out, ']');
        }
    }
    g_string_append_c(out, ')');
}

static Script *script_from(const char *text) {
    return script_new((Source){.name = "test", .text = text, .length = strlen(text)});
}

static void expect_tree(const char *text, const char *wanted) {
    g_autoptr(Script) script = script_from(text);
    Diag diag;
    ck_assert_msg(script_parse(&diag, script), "%s: %s", text, diag.cause);
    g_autoptr(GString) tree = g_string_new(nullptr);
    append_trees(tree, script->root->count, script->root->child);
    ck_assert_msg(g_str_equal(tree->str, wanted), "%s gives %s", text, tree->str);
}

START_TEST(operators_bind_in_order) {
    expect_tree("-3x^2y", "(neg (beside (beside 3 (^ x 2)) y))");
    expect_tree("x^-2y", "(beside (^ x (neg 2)) y)");
    expect_tree("2^-x^2", "(^ 2 (neg (^ x 2)))");
    expect_tree("a - b - c/d/e", "(- (- a b) (/ (/ c d) e))");
    expect_tree("1..n+1", "(.. 1 (+ n 1))");
    expect_tree("not a < b <= c and d or e", "(or (and (not (compare a b c)) d) e)");
    expect_tree("(a < b) < c", "(compare (compare a b) c)");
    expect_tree("x -> if a then b else c + 1", "(fn x (if a b (+ c 1)))");
    expect_tree("A[:, 2..end].w'", "(' (.:w (index A (all) (.. 2 end))))");
    expect_tree("1.e2 + 2e + .5", "(+ (+ 100 (beside 2 e)) 0.5)");
}
END_TEST

START_TEST(a_bracket_is_a_call_or_a_factor) {
    expect_tree("(x+1)(x-1)^2", "(beside (+ x 1) (^ (- x 1) 2))");
    expect_tree("x^2(x+1)", "(beside (^ x 2) (+ x 1))");
    expect_tree("f (x)", "(call f x)");
    expect_tree("f(x) (y)", "(beside (call f x) y)");
    expect_tree("f(x)(y)", "(callbeside (call f x) y)");
    expect_tree("exp(x)(y)^2", "(beside (call exp x) (^ y 2))");
    expect_tree("f(x)(y)^2", "(^ (call (call f x) y) 2)");
    expect_tree("1/f(x)(y)", "(/ 1 (call (call f x) y))");
    expect_tree("(x -> x)(1, 2)", "(call (fn x x) 1 2)");
    expect_tree("(x^2)'(3)", "(call (' (^ x 2)) 3)");
    expect_tree("(1,); (1, 2); (a = 1); ()", "(list 1) (list 1 2) (record (named:a 1)) (record)");
}
END_TEST

START_TEST(pasted_maths_reads_as_meant) {
    expect_tree("2πr² − x⁻¹", "(- (beside (beside 2 pi) (^ r 2)) (^ x (neg 1)))");
    expect_tree("Aᵀ × θ₁ ÷ f″", "(/ (* (' A) θ₁) (' (' f)))");
    expect_tree("∂²/∂x² x³", "(d:x (^ x 3))");
    expect_tree("∇f(1, 2) + 1", "(+ (call (call grad f) 1 2) 1)");
    expect_tree("∇f at (1, 2)", "(grad f [at (list 1 2)])");
    expect_tree("\uFEFFa\u00A0= 1\r\nb\rc", "(= a 1) b c");
}
END_TEST

START_TEST(derivatives_reach_to_a_comparison) {
    expect_tree("d/dx (x+1)/(x-1)", "(d:x (/ (+ x 1) (- x 1)))");
    expect_tree("d/dx d/dy f > 0", "(compare (d:x (d:y f)) 0)");
    expect_tree("d/dx -x at x = 1, y = 2", "(at (d:x (neg x)) (named:x 1) (named:y 2))");
    expect_tree("d/dx - 1; dist/delta; d/dx", "(- (/ d dx) 1) (/ dist delta) (/ d dx)");
    expect_tree("check grad f == g at p", "(check (equation (grad f) g) [at p])");
    expect_tree("check grad f at 2 = g", "(check (equation (grad f [at 2]) g))");
    expect_tree("jacobian grad f wrt x, y at p", "(jacobian (grad f [wrt x y]) [at p])");
    expect_tree("[grad f wrt x, grad f wrt y]", "(list (grad f [wrt x]) (grad f [wrt y]))");
    expect_tree("g(f at 1, 2)", "(call g (at f 1) 2)");
    expect_tree("grad if x > 0 then x else 0", "(grad (if (compare x 0) x 0))");
}
END_TEST

START_TEST(command_words_are_names_elsewhere) {
    expect_tree("fit = 3; fit - 1; fit[1]; plot'", "(= fit 3) (- fit 1) (index fit 1) (' plot)");
    expect_tree("minimize -x", "(minimize (neg x))");
    expect_tree("minimize(x - 1)^2", "(minimize (^ (- x 1) 2))");
    expect_tree("grad(f); grad (f)", "(call grad f) (grad f)");
    expect_tree("minimize diff from fit for steps steps", "(minimize diff [from fit] [for steps])");
    expect_tree("for i in grad { state = 1 }", "(for (in:i grad) (body (= state 1)))");
    expect_tree("d.in + d.at", "(+ (.:in d) (.:at d))");
}
END_TEST

START_TEST(lines_continue_only_where_they_must) {
    expect_tree("a +\n b \\ # why\n - c\n-d", "(- (+ a b) c) (neg d)");
    expect_tree("f(a,\n b\n)", "(call f a b)");
    expect_tree("minimize f\n\n with a, b\n trace\n for 1 step", "(minimize f [with a b] [for 1] [trace])");
    expect_tree("minimize f\nover = 1", "(minimize f) (= over 1)");
    expect_tree("minimize f\ntrace(A) = 1", "(minimize f) (define:trace (fn:trace A 1))");
    expect_tree("minimize f\nfor i in R { a }", "(minimize f) (for (in:i R) (body a))");
    expect_tree("plot f\nfor x in R", "(plot f [for (in:x R)])");
    expect_tree("plot f\nfor x in R { a }", "(plot f) (for (in:x R) (body a))");
    expect_tree("if a\n{ b }\nelse if c { d }", "(if a (body b) (body (if c (body d))))");
    expect_tree("g({ a\n b })", "(call g (block a b))");
}
END_TEST

START_TEST(clauses_and_comprehensions_share_commas) {
    expect_tree("minimize f subject to x = 1 and y > 2, z < 3",
                "(minimize f [subject to (compare x 1) (compare y 2) (compare z 3)])");
    expect_tree("[minimize f from x = 0, y = k for k in R if k]",
                "(each (minimize f [from (named:x 0) (named:y k)]) (in:k R) k)");
    expect_tree("sum(i for i in R, j in S)", "(call sum (each i (in:i R) (in:j S)))");
    expect_tree("plot y ~ x, a = b over d", "(plot (~ y x) (equation a b) [over d])");
    expect_tree("optimizer o(lr = 1) { state m = 0, v = a > b }",
                "(opt:o (named:lr 1) (body (state (named:m 0) (named:v (compare a b)))))");
}
END_TEST

START_TEST(unfinished_text_is_told_from_wrong_text) {
    const char *unfinished[] = {"(1 +",     "[1,\n2", "x =",           "1 \\",           "if a then b",
                                "f(x) = {", "x ->",   "for i in 1..3", "minimize f with"};
    for (size_t k = 0; k < G_N_ELEMENTS(unfinished); k++) {
        ck_assert_msg(parse_outlook(unfinished[k]).is_unfinished, "%s", unfinished[k]);
    }
    const char *others[] = {"", "1", "(1 + * ", "\"open", "1/2x", "minimize f trace", "minimize f for 3", "a)"};
    for (size_t k = 0; k < G_N_ELEMENTS(others); k++) {
        ck_assert_msg(!parse_outlook(others[k]).is_unfinished, "%s", others[k]);
    }
    ck_assert(parse_continues("minimize f", "  from 1"));
    ck_assert(parse_continues("if a { b }", "else { c }"));
    ck_assert(!parse_continues("minimize f from 1", "from = 2"));
    ck_assert(!parse_continues("x = 1", "with gd"));
}
END_TEST

START_TEST(the_outlook_names_what_can_follow) {
    Outlook outlook = parse_outlook("explain f wrt x ");
    ck_assert_uint_eq(outlook.clauses, CLAUSE_BIT(CLAUSE_AT));
    ck_assert(parse_outlook("fit ").takes_columns);
    ck_assert(parse_outlook("minimize f for 3 ").takes_unit);
    outlook = parse_outlook("minimize f with adam(0.1, ");
    ck_assert(outlook.takes_label && outlook.callee == name_of("adam") && outlook.open_brackets == 1);
}
END_TEST

static bool parses_repeated(const char *start, int count, const char *middle, const char *end, Diag *diag) {
    g_autoptr(GString) text = g_string_new(nullptr);
    for (int k = 0; k < 2 * count; k++) {
        g_string_append(text, k == count ? middle : "");
        g_string_append(text, k < count ? start : end);
    }
    g_autoptr(Script) script = script_from(text->str);
    return script_parse(diag, script);
}

START_TEST(depth_and_length_have_limits) {
    Diag diag;
    ck_assert(parses_repeated("(", 1000, "1", ")", &diag));
    ck_assert(parses_repeated("[if a then ", 1000, "1", " else 2]", &diag));
    ck_assert(!parses_repeated("(", 1001, "1", ")", &diag) && strstr(diag.cause, "1,000"));
    ck_assert(!parses_repeated("grad ", 5000, "x", "", &diag) && strstr(diag.cause, "nested"));
    ck_assert(!parses_repeated("x^", 100000, "x", "", &diag) && strstr(diag.cause, "nested"));
    ck_assert(!parses_repeated("1+", 2500000, "1", "", &diag) && strstr(diag.cause, "5 million"));
    ck_assert(parses_repeated("x < ", 100000, "x", " + 1", &diag));
}
END_TEST

// Any text gives a tree or an error that points into it.
START_TEST(random_words_never_break_the_parser) {
    g_auto(GStrv) words =
        g_strsplit("x|2|e|sin|(|)|[|]|{|}|,|;|\n| | | |+|-|*|/|^|²|'|=|<|~|..|:|->|.a|\"t\"|\\|if|then|else|"
                   "for|in|while|not|and|minimize|plot|check|grad|∇|∂|d/dx|d|at|with|wrt|trace|"
                   "subject|to|steps|optimizer|state|import",
                   "|", -1);
    int count = (int)g_strv_length(words);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0;
    for (int round = 0; round < 100000; round++) {
        g_autoptr(GString) text = g_string_new(nullptr);
        for (int length = g_rand_int_range(random, 1, 10); length > 0; length--) {
            g_string_append(text, words[g_rand_int_range(random, 0, count)]);
            g_string_append(text, g_rand_boolean(random) ? " " : "");
        }
        g_autoptr(Script) script = script_from(text->str);
        Diag diag = {};
        bool parsed = script_parse(&diag, script);
        accepted += parsed;
        bool is_placed = diag.span.source && diag.span.start <= diag.span.end && diag.span.end <= text->len;
        if (!parsed && !(is_placed && *diag.cause && *diag.mend)) {
            ck_abort_msg("no proper error for: %s", text->str);
        }
        if (parsed && parse_outlook(text->str).open_brackets != 0) {
            ck_abort_msg("brackets are left open in: %s", text->str);
        }
    }
    ck_assert_int_gt(accepted, 1000);
}
END_TEST

TEST_MAIN(operators_bind_in_order, a_bracket_is_a_call_or_a_factor, pasted_maths_reads_as_meant,
          derivatives_reach_to_a_comparison, command_words_are_names_elsewhere, lines_continue_only_where_they_must,
          clauses_and_comprehensions_share_commas, unfinished_text_is_told_from_wrong_text,
          the_outlook_names_what_can_follow, depth_and_length_have_limits, random_words_never_break_the_parser)
