// Leaves and operations on elements, in spellings that the language does not refuse.
#include "print/spell.h"

#include "graph/walk.h"

#include <string.h>

typedef struct {
    Phrases *phrases;
    Graph *graph;
} Speller;

static bool is_array(const Speller *s, NodeId id) {
    return graph_shape(s->graph, id)->rank > 0;
}

static const Node *unmarked(const Speller *s, NodeId id) {
    const Node *node = graph_node(s->graph, id);
    while (node->op == OP_VARIABLE) {
        node = graph_node(s->graph, node->operand[0]);
    }
    return node;
}

// The language refuses some broadcasts between ranks as likely slips; an operand of full rank says what is meant.
static Phrase *spell_aligned(const Speller *s, const Node *node, int k, Phrase *operand) {
    const Shape *own = graph_shape(s->graph, node->operand[k]);
    int missing = node->shape->rank - own->rank;
    if (own->rank == 0 || missing == 0) {
        return operand;
    }
    bool refused = node->op == OP_MUL && shape_is_square(node->shape);
    for (int other = 0; other < node->arity; other++) {
        const Shape *shape = graph_shape(s->graph, node->operand[other]);
        refused |= shape->rank > own->rank && !shape_equal(shape, node->shape);
    }
    if (!refused) {
        return operand;
    }
    if (node->shape->rank == 2) {
        return CALL(s->phrases, "row", operand);
    }
    Phrase *arguments[MAX_RANK + 1] = {operand};
    for (int d = 0; d < node->shape->rank; d++) {
        arguments[d + 1] = phrase_number(s->phrases, d < missing ? 1 : own->dim[d - missing]);
    }
    return phrase_call(s->phrases, "reshape", node->shape->rank + 1, arguments);
}

static Phrase *spell_product(const Speller *s, const Node *node, Phrase *a, Phrase *b) {
    Phrases *p = s->phrases;
    const Node *left = unmarked(s, node->operand[0]), *right = unmarked(s, node->operand[1]);
    // `A @ x*y` is hard to read.
    bool ends_in_matrix_product =
        left->op == OP_MATMUL ||
        (left->op == OP_MUL && unmarked(s, left->operand[1])->op == OP_MATMUL && is_array(s, left->operand[1]));
    if (ends_in_matrix_product && !is_array(s, node->operand[0])) {
        return SAY(p, LEVEL_PRODUCT, "$8*$+8", "$8 $+8", a, b);
    }
    if (is_array(s, node->operand[0]) && is_array(s, node->operand[1])) {
        // `A'*B` is refused as a mistyped matrix product.
        if (a->last == '\'' && b->last != '\'' && p->notation == NOTATION_PLAIN) {
            return SAY(p, LEVEL_PRODUCT, "$8*$+8", "", b, a);
        }
        if (a->last == '\'' || ends_in_matrix_product) {
            return SAY(p, LEVEL_PRODUCT, "($0)*$+8", "\\left($0\\right) \\odot $+8", a, b);
        }
        return SAY(p, LEVEL_PRODUCT, "$7*$+8", "$7 \\odot $+8", a, b);
    }
    if (right->op == OP_MATMUL && right->shape->rank && !is_array(s, node->operand[0])) {
        return SAY(p, LEVEL_PRODUCT, "$7*$+7", "$7 $+7", a, b);
    }
    bool needs_dot = g_ascii_isdigit(b->first) || right->op == OP_DIV;
    return SAY(p, LEVEL_PRODUCT, "$7*$+8", needs_dot ? "$7 \\cdot $+8" : "$7 $+8", a, b);
}

static Phrase *spell_quotient(const Speller *s, Phrase *a, Phrase *b) {
    Phrases *p = s->phrases;
    if (p->notation == NOTATION_PLAIN) {
        bool reads_as_derivative = b->count == 0 && b->first == 'd' && b->pattern[1] && a->first == 'd';
        return SAY(p, LEVEL_PRODUCT, reads_as_derivative ? "$7/($0)" : "$7/$+8", "", a, b);
    }
    return SAY(p, LEVEL_POWER, "", "\\frac{$0}{$0}", a, b);
}

// In a product or quotient that starts with a minus, LaTeX sets the sign before the fraction bar.
static Phrase *without_sign(Phrases *p, Phrase *phrase, int depth) {
    if (phrase->pattern[0] == '-' && phrase->count == 1) {
        return phrase->part[0];
    }
    if (phrase->level != LEVEL_PRODUCT || phrase->pattern[0] != '$' || phrase->count != 2 || depth == 0) {
        return nullptr;
    }
    Phrase *first = without_sign(p, phrase->part[0], depth - 1);
    return first ? phrase_new(p, LEVEL_PRODUCT, phrase->pattern, PARTS(first, phrase->part[1])) : nullptr;
}

static Phrase *spell_power(const Speller *s, const Node *node, Phrase *a, Phrase *b) {
    Phrases *p = s->phrases;
    if (p->notation == NOTATION_PLAIN) {
        // `A^-1` is refused as a mistyped inverse.
        if (b->first == '-' && graph_shape(s->graph, node->operand[0])->rank == 2 && b->count == 1) {
            return SAY(p, LEVEL_PRODUCT, "1/$9^$+9", "", a, b->part[0]);
        }
        return SAY(p, LEVEL_POWER, "$9^$9", "", a, b);
    }
    Op base = unmarked(s, node->operand[0])->op;
    bool is_trigonometric = (base >= OP_SIN && base <= OP_COT) || (base >= OP_SINH && base <= OP_TANH);
    if (is_trigonometric && b->count == 0 && g_ascii_isdigit(b->first)) {
        return SAY(p, LEVEL_POWER, "", "$0^{$0}\\left($0\\right)", a->part[0], b, a->part[1]);
    }
    return SAY(p, LEVEL_POWER, "", "$9^{$0}", a, b);
}

static const char *const INFIX[][2] = {
    [OP_LT] = {"$5 < $5", "$5 < $5"},      [OP_LE] = {"$5 <= $5", "$5 \\le $5"},
    [OP_GT] = {"$5 > $5", "$5 > $5"},      [OP_GE] = {"$5 >= $5", "$5 \\ge $5"},
    [OP_EQ] = {"$5 == $5", "$5 = $5"},     [OP_NE] = {"$5 != $5", "$5 \\ne $5"},
    [OP_OR] = {"$1 or $2", "$1 \\lor $2"}, [OP_AND] = {"$2 and $3", "$2 \\land $3"},
};

static Phrase *spell_element_op(const Speller *s, const Node *node, Phrase **operand) {
    Phrases *p = s->phrases;
    for (int k = 0; k < node->arity; k++) {
        operand[k] = spell_aligned(s, node, k, operand[k]);
    }
    Phrase *a = operand[0], *b = operand[node->arity > 1];
    bool latex = p->notation == NOTATION_LATEX;
    switch (node->op) {
    case OP_ADD: return SAY(p, LEVEL_SUM, "$6 + $+7", "$6 + $+7", a, b);
    case OP_SUB: return SAY(p, LEVEL_SUM, "$6 - $+7", "$6 - $+7", a, b);
    case OP_MUL: return spell_product(s, node, a, b);
    case OP_DIV: {
        Phrase *bare = latex ? without_sign(p, a, 20) : nullptr;
        return bare ? SAY(p, LEVEL_PRODUCT, "", "-$7", spell_quotient(s, bare, b)) : spell_quotient(s, a, b);
    }
    case OP_NEG: {
        bool is_matrix_product = unmarked(s, node->operand[0])->op == OP_MATMUL;
        return SAY(p, LEVEL_PRODUCT, is_matrix_product ? "-$+7" : "-$+8", "-$+7", a);
    }
    case OP_POW: return spell_power(s, node, a, b);
    case OP_AND: return SAY(p, LEVEL_AND, INFIX[OP_AND][0], INFIX[OP_AND][1], a, b);
    case OP_OR: return SAY(p, LEVEL_OR, INFIX[OP_OR][0], INFIX[OP_OR][1], a, b);
    case OP_NOT: return SAY(p, LEVEL_NOT, "not $3", "\\lnot $8", a);
    case OP_IF:
        return latex ? SAY(p, LEVEL_ANY, "",
                           "\\begin{cases} $0 & \\text{if } $0 \\\\ $0 & \\text{otherwise} \\end{cases}", b, a,
                           operand[2])
                     : SAY(p, LEVEL_ANY, "if $1 then $1 else $0", "", a, b, operand[2]);
    case OP_TANH_SLOPE: {
        Phrase *square = SAY(p, LEVEL_POWER, "$9^2", "$9^{2}", CALL(p, "cosh", a));
        return spell_quotient(s, phrase_number(p, 1), square);
    }
    case OP_UNIFORM: {
        Phrase *extent[MAX_RANK];
        for (int d = 0; d < node->shape->rank; d++) {
            extent[d] = phrase_number(p, node->shape->dim[d]);
        }
        return phrase_call(p, "rand", node->shape->rank, extent);
    }
    default: break;
    }
    if (op_is_comparison(node->op)) {
        return SAY(p, LEVEL_COMPARISON, INFIX[node->op][0], INFIX[node->op][1], a, b);
    }
    static const char *const symbols[OP_COUNT] = {
        [OP_SQRT] = "\\sqrt{$0}",
        [OP_CBRT] = "\\sqrt[3]{$0}",
        [OP_ABS] = "\\left|$0\\right|",
        [OP_EXP] = "e^{$0}",
        [OP_FLOOR] = "\\left\\lfloor $0 \\right\\rfloor",
        [OP_CEIL] = "\\left\\lceil $0 \\right\\rceil",
    };
    if (latex && symbols[node->op]) {
        return SAY(p, node->op == OP_EXP ? LEVEL_POWER : LEVEL_ATOM, "", symbols[node->op], a);
    }
    return phrase_call(p, op_info[node->op].name, node->arity, operand);
}

static Phrase *spell_derivative(const Speller *s, const Node *node, Phrase *y, Phrase *x) {
    Phrases *p = s->phrases;
    if (!is_array(s, node->operand[1])) {
        return SAY(p, p->notation == NOTATION_PLAIN ? LEVEL_COMPARISON : LEVEL_SUM, "d/d$9 $+7", "\\frac{d}{d$9} $+7",
                   x, y);
    }
    if (p->notation == NOTATION_LATEX) {
        return SAY(p, LEVEL_SUM, "", "\\frac{\\partial}{\\partial $9} $+7", x, y);
    }
    return SAY(p, LEVEL_ANY, is_array(s, node->operand[0]) ? "jacobian $+6 wrt $9" : "grad $+6 wrt $9", "", y, x);
}

static Phrase *spell_node(const Speller *s, NodeId id, Phrase **operand) {
    Phrases *p = s->phrases;
    const Node *node = graph_node(s->graph, id);
    if (node->arity == 0 && node->name) {
        return phrase_name(p, node->name);
    }
    switch (node->op) {
    case OP_NUMBER: return spell_numbers(p, node->shape, &node->value, node->truth);
    case OP_DATA: return spell_numbers(p, node->shape, node->array->data, node->truth);
    case OP_RANGE: return spell_range(p, node->value, node->shape->dim[0]);
    case OP_UNKNOWN:
    case OP_INPUT: return phrase_name(p, phrases_free_name(p, "input"));
    case OP_VARIABLE: return operand[0];
    case OP_DERIVATIVE: return spell_derivative(s, node, operand[0], operand[1]);
    case OP_CALL:
        if (p->notation == NOTATION_LATEX && g_strcmp0(node->name, "log") == 0 && node->arity == 3) {
            return SAY(p, LEVEL_ATOM, "", "\\log_{$0}\\left($0\\right)", operand[2], operand[1]);
        }
        return phrase_call(p, node->name, node->arity - 1, operand + 1);
    default:
        return op_is_elementwise(node->op) ? spell_element_op(s, node, operand)
                                           : spell_array_op(p, s->graph, id, operand);
    }
}

Phrase *spell_graph(Phrases *phrases, Graph *graph, NodeId root) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    Speller s = {phrases, graph};
    Phrase **phrase = ARENA_NEW(&phrases->arena, Phrase *, walk.count);
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        if (node->name) {
            // `p[2].W` takes the name p.
            g_hash_table_add(phrases->taken,
                             arena_printf(&phrases->arena, "%.*s", (int)strcspn(node->name, ".["), node->name));
        }
    }
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        Phrase **operand = ARENA_NEW(&phrases->arena, Phrase *, node->arity + 1);
        for (int k = 0; k < node->arity; k++) {
            operand[k] = phrase[walk_position(&walk, node->operand[k])];
        }
        phrase[i] = spell_node(&s, walk.id[i], operand);
    }
    return phrase[walk_position(&walk, root)];
}
