// Redoes a derivation with one rule broken at one place.
//
// A derivative is linear in the derivative of each of its parts. So a slip at one place changes the whole by that
// place's weight (its adjoint) times what it changes there, and all slips can be tried in one evaluation.
#include "calculus/hint.h"

#include "base/number.h"
#include "calculus/report.h"
#include "calculus/textbook.h"
#include "diff/lower.h"
#include "graph/curvature.h"
#include "simplify/simplify.h"

#include <math.h>

// A larger formula is nobody's hand calculation.
constexpr int MOST_NODES = 250;
constexpr int MOST_PLACES = 300;
constexpr int64_t LARGEST_JACOBIAN = 4096;

// What a place in a formula can be. Its holes: y is the place itself and d its derivative; u and v are the operands
// that vary, and p and q their derivatives; c is the operand that does not; f is the slope of y in u; x is the
// variable.
typedef enum : uint16_t {
    ANY = 1U << 0U,
    TERM = 1U << 1U,          // of a sum
    CONSTANT_TERM = 1U << 2U, // which is nothing else
    MULTIPLE = 1U << 3U,      // c*u or u/c
    PRODUCT = 1U << 4U,
    QUOTIENT = 1U << 5U, // its numerator u need not vary
    OUTER = 1U << 6U,    // a function of u
    NESTED = 1U << 7U,   // where u is more than x; g is f taken at x, and h at p
    POWER = 1U << 8U,    // u^c or a root
    EXPONENTIAL = 1U << 9U,
    OTHER_BASE = 1U << 10U,   // c^u, where c is not e
    LOGARITHM = 1U << 11U,    // to a base c that is not e
    TOWER = 1U << 12U,        // u^v
    FALLING_RULE = 1U << 13U, // a function whose derivative starts with a minus
} Form;

// In the order of their likelihood, as several can give the same wrong answer.
static const struct {
    Form form;
    const char *wrong; // what is written for d
    const char *words;
} SLIPS[] = {
    {NESTED, "f", "yours is missing the factor {P}, the derivative of the inner function {u} (chain rule)"},
    {PRODUCT, "p*v", "yours is missing the term {S} in the derivative of {y} (product rule)"},
    {PRODUCT, "u*q", "yours is missing the term {R} in the derivative of {y} (product rule)"},
    {PRODUCT, "p*q",
     "yours multiplies the derivatives of the factors {u} and {v}, but (u*v)' is u'*v + u*v' (product rule)"},
    {QUOTIENT, "-d",
     "wrong sign in the derivative of {y}: its numerator is u'*v - u*v', in that order (quotient rule)"},
    {QUOTIENT, "d*v", "yours does not square the denominator {v} in the derivative of {y} (quotient rule)"},
    {QUOTIENT, "(p*v + u*q)/v^2",
     "wrong sign in the derivative of {y}: its numerator is u'*v - u*v', with a minus (quotient rule)"},
    {TERM, "0*d", "yours is missing the term {D}, the derivative of {y}"},
    {QUOTIENT, "p/q", "yours divides the derivatives of {u} and {v}, but (u/v)' is (u'*v - u*v')/v^2 (quotient rule)"},
    {LOGARITHM, "p/u", "yours is missing the factor 1/log({c}) in the derivative of {y} (a logarithm to base {c})"},
    {OTHER_BASE, "y*p", "yours is missing the factor log({c}) in the derivative of {y} (exponential rule)"},
    {EXPONENTIAL, "u*y/c*p",
     "yours uses the power rule on {y}, whose exponent varies; its derivative is {D} (exponential rule)"},
    {EXPONENTIAL, "u*y/c",
     "yours uses the power rule on {y}, whose exponent varies; its derivative is {D} (exponential rule)"},
    {TOWER, "v*y/u*p",
     "yours treats the exponent of {y} as a constant, so the term with log({u}) is missing (exponential rule)"},
    {TOWER, "y*log(u)*q",
     "yours treats the base of {y} as a constant, as the exponential rule does, so the power rule's term is missing"},
    {POWER, "c*y*p", "yours does not lower the exponent by 1 in the derivative of {y}, which is {D} (power rule)"},
    {POWER, "d/c", "yours is missing the factor {C}, the exponent that comes down from {y} (power rule)"},
    {FALLING_RULE, "-d", "wrong sign: the derivative of {y} is {D}"},
    {ANY, "-d", "wrong sign in the derivative of {y}, which is {D}"},
    {MULTIPLE, "p", "yours is missing the constant factor {F} in the derivative of {y}"},
    {PRODUCT, "p*v - u*q", "wrong sign in the derivative of {y}: (u*v)' is u'*v + u*v', with a plus (product rule)"},
    {QUOTIENT, "p/v", "yours treats the denominator {v} as a constant, so a term is missing (quotient rule)"},
    {QUOTIENT, "-u*q/v^2", "yours treats the numerator {u} as a constant, so a term is missing (quotient rule)"},
    {QUOTIENT, "d*v^2", "yours is missing the squared denominator in the derivative of {y} (quotient rule)"},
    {NESTED, "g*p", "yours takes the outer derivative of {y} at {x}, not at the inner function {u} (chain rule)"},
    {NESTED, "h", "yours puts {P} inside the outer derivative of {y}; it is a factor beside it (chain rule)"},
    {NESTED, "f/p", "yours divides by {P}, the derivative of the inner function {u}; it is a factor (chain rule)"},
    {OUTER, "y*p", "yours does not differentiate the outer function of {y}; its derivative is {D}"},
    {NESTED, "p", "yours has the derivative of {u}, but is missing the outer factor {F} (chain rule)"},
    {POWER, "c*y*u*p", "yours raises the exponent of {y} by 1; the derivative lowers it, to {D} (power rule)"},
    {POWER, "(c - 1)*y/u*p", "yours brings down the new exponent of {y}, not the old one, {C} (power rule)"},
    {POWER, "y*u/(c + 1)", "yours integrates {y}; its derivative is {D} (power rule)"},
    {OTHER_BASE, "y*p/log(c)", "yours divides by log({c}) in the derivative of {y}; it is a factor (exponential rule)"},
    {LOGARITHM, "p*log(c)/u", "yours has the factor log({c}) in the derivative of {y}; it belongs in the denominator"},
    {CONSTANT_TERM, "y", "yours keeps the constant term {y}, whose derivative is 0"},
    {CONSTANT_TERM, "1", "yours has 1 for the derivative of the constant term {y}, which is 0"},
    {ANY, "y", "yours leaves {y} as it is; its derivative is {D}"},
};
constexpr int SLIP_COUNT = G_N_ELEMENTS(SLIPS);
constexpr int NO_INNER_FACTOR = 0;

typedef struct {
    unsigned forms;
    NodeId weight;
    Holes holes;
} Site;

typedef struct {
    int slip; // -1 for the place's own share of the derivative
    int place;
} Guess;

typedef struct {
    Graph *graph;
    GArray *places, *guesses;
    GArray *changes; // NodeId: what each guess adds to the right answer
    Partial by;
    Walk walk;
    bool *varies;
} Search;

static bool varies(const Search *search, NodeId id) {
    return search->varies[walk_position(&search->walk, id)];
}

static NodeId build(const Search *search, const char *text, const Holes *holes) {
    return template_build(search->graph, text, holes, graph_elementwise);
}

static NodeId slope_at(Graph *graph, NodeId id, int k, NodeId elsewhere) {
    const Node *node = graph_node(graph, id);
    NodeId operands[MAX_ELEMENT_ARITY] = {node->operand[0], node->arity > 1 ? node->operand[1] : NO_NODE};
    operands[k] = elsewhere;
    return textbook_partial(graph, graph_elementwise(graph, node->op, operands[0], operands[1], NO_NODE), k);
}

// The forms of a function of the one operand k that varies.
static unsigned describe_outer(const Search *search, NodeId id, int k, Holes *holes) {
    Graph *graph = search->graph;
    const Node *node = graph_node(graph, id);
    holes->HOLE('c') = node->operand[node->arity - 1 - k];
    holes->HOLE('f') = textbook_partial(graph, id, k);
    if (node->op == OP_MUL || (node->op == OP_DIV && k == 0)) {
        return MULTIPLE;
    }
    if (!holes->HOLE('f') || node->op == OP_ADD || node->op == OP_SUB || node->op == OP_NEG) {
        return 0;
    }
    unsigned forms = OUTER;
    if (node->operand[k] != holes->HOLE('x')) {
        forms |= NESTED;
        holes->HOLE('g') = slope_at(graph, id, k, holes->HOLE('x'));
        holes->HOLE('h') = slope_at(graph, id, k, holes->HOLE('p'));
    }
    switch (node->op) {
    case OP_POW: return forms | (k ? EXPONENTIAL | (is_e(graph, node->operand[0]) ? 0 : OTHER_BASE) : POWER);
    case OP_EXP: holes->HOLE('c') = graph_constant(graph, NAME("e")); return forms | EXPONENTIAL;
    case OP_SQRT:
    case OP_CBRT: holes->HOLE('c') = build(search, node->op == OP_SQRT ? "1/2" : "1/3", holes); return forms | POWER;
    case OP_LOG2:
    case OP_LOG10: holes->HOLE('c') = graph_number(graph, node->op == OP_LOG2 ? 2 : 10); return forms | LOGARITHM;
    default: return forms | (node->arity == 1 && *op_info[node->op].partial[0] == '-' ? FALLING_RULE : 0);
    }
}

static unsigned describe_place(const Search *search, NodeId id, Holes *holes) {
    Graph *graph = search->graph;
    const Node *node = graph_node(graph, id);
    if (!op_is_elementwise(node->op) || node->arity > 2) {
        return 0;
    }
    int k = varies(search, node->operand[0]) ? 0 : 1;
    bool both = node->arity == 2 && k == 0 && varies(search, node->operand[1]);
    holes->HOLE('u') = node->operand[k];
    holes->HOLE('p') = partial_of(graph, search->by, node->operand[k]);
    if (!both) {
        return describe_outer(search, id, k, holes);
    }
    holes->HOLE('v') = node->operand[1];
    holes->HOLE('q') = partial_of(graph, search->by, node->operand[1]);
    switch (node->op) {
    case OP_MUL: return PRODUCT;
    case OP_DIV: return QUOTIENT;
    case OP_POW: return TOWER;
    default: return 0;
    }
}

static void visit(Search *search, NodeId id, NodeId weight, bool is_term) {
    Graph *graph = search->graph;
    const Node *node = graph_node(graph, id);
    if (search->places->len >= MOST_PLACES ||
        shape_size(node->shape) * graph_size(graph, search->by.variable) > LARGEST_JACOBIAN) {
        return;
    }
    Site place = {.weight = weight};
    place.holes.HOLE('y') = id;
    place.holes.HOLE('x') = element_of(graph, search->by.variable, search->by.element);
    place.holes.HOLE('d') = partial_of(graph, search->by, id);
    if (!varies(search, id)) {
        place.forms = is_term ? CONSTANT_TERM : 0;
        g_array_append_val(search->places, place);
        return;
    }
    bool is_sum = node->op == OP_ADD || node->op == OP_SUB;
    place.forms = ANY | (is_term && !is_sum ? TERM : 0) | describe_place(search, id, &place.holes);
    g_array_append_val(search->places, place);
    if (node->op == OP_DIV && !varies(search, node->operand[0])) {
        place.forms = QUOTIENT;
        place.holes.HOLE('v') = place.holes.HOLE('u');
        place.holes.HOLE('q') = place.holes.HOLE('p');
        place.holes.HOLE('u') = node->operand[0];
        place.holes.HOLE('p') = graph_number(graph, 0);
        g_array_append_val(search->places, place);
    }
    // Nobody works through the inside of a library function that is much longer than its call.
    bool short_call = node->op == OP_CALL && formula_size(graph, node->operand[0]) <= 2 * formula_size(graph, id);
    if (short_call || (node->op == OP_SUM && node->shape->rank == 0)) {
        Shape shape;
        if (shape_broadcast(graph_shape(graph, weight), graph_shape(graph, node->operand[0]), &shape) &&
            (node->op == OP_CALL || graph_shape(graph, weight)->rank == 0)) {
            visit(search, node->operand[0], graph_broadcast(graph, weight, shape), false);
        }
    }
    for (int k = 0; op_is_elementwise(node->op) && k < node->arity; k++) {
        NodeId partial = is_sum || varies(search, node->operand[k]) ? textbook_partial(graph, id, k) : NO_NODE;
        if (partial) {
            visit(search, node->operand[k], graph_binary(graph, OP_MUL, weight, partial), is_sum);
        }
    }
}

static void add_guess(Search *search, Guess guess, NodeId change) {
    NodeId weight = g_array_index(search->places, Site, guess.place).weight;
    change = graph_binary(search->graph, OP_MUL, weight, change);
    change = graph_shape(search->graph, change)->rank ? graph_reduce_all(search->graph, OP_SUM, change) : change;
    g_array_append_val(search->guesses, guess);
    g_array_append_val(search->changes, change);
}

static void guess_at(Search *search, int at) {
    const Site *place = &g_array_index(search->places, Site, at);
    NodeId right = place->holes.HOLE('d');
    for (int slip = 0; slip < SLIP_COUNT; slip++) {
        if (place->forms & SLIPS[slip].form) {
            NodeId wrong = build(search, SLIPS[slip].wrong, &place->holes);
            add_guess(search, (Guess){slip, at}, graph_binary(search->graph, OP_SUB, wrong, right));
        }
    }
    if (place->forms & (TERM | OUTER)) {
        add_guess(search, (Guess){-1, at}, right);
    }
}

// The guesses for a derivative, as one vector of changes. One of a derivative is taken in two steps, either of which
// may hold the slip.
static NodeId guess_all(Search *search, Diag *diag, Partial by) {
    Graph *graph = search->graph;
    NodeId parts[2];
    int count = 0;
    Partial inner;
    if (as_partial(graph, by.function, &inner)) {
        NodeId earlier = guess_all(search, diag, inner);
        if (!earlier || !lower_for_reading(diag, graph, 1, &by.function)) {
            return NO_NODE;
        }
        parts[count++] = partial_of(graph, by, earlier);
        by.function = simplify(graph, by.function);
    }
    g_auto(Walk) walk = graph_walk(graph, 1, &by.function);
    g_autofree bool *dependent = walk_mark_dependent(graph, &walk, 1, &by.variable);
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(NodeId));
    *search = (Search){graph, search->places, search->guesses, changes, by, walk, dependent};
    guint first = search->places->len;
    visit(search, by.function, graph_number(graph, 1), false);
    for (guint at = first; at < search->places->len; at++) {
        guess_at(search, (int)at);
    }
    parts[count++] =
        changes->len ? joined_flat(graph, (int)changes->len, (NodeId *)changes->data) : graph_fill(graph, 0, VECTOR(0));
    return joined_flat(graph, count, parts);
}

static void put_in_words(GString *out, Search *search, Guess guess) {
    Graph *graph = search->graph;
    Site place = g_array_index(search->places, Site, guess.place);
    Diag ignored = {};
    NodeId inner = place.holes.HOLE('p');
    if (place.forms & PRODUCT) {
        place.holes.HOLE('r') = build(search, "p*v", &place.holes);
        place.holes.HOLE('s') = build(search, "u*q", &place.holes);
    }
    if (guess.slip == NO_INNER_FACTOR && lower_for_reading(&ignored, graph, 1, &inner)) {
        Bend bend = graph_bend(graph, simplify(graph, inner));
        g_string_append(out, bend.low == -1 && bend.high == -1 ? "wrong sign: " : "");
    }
    say(out, graph, SLIPS[guess.slip].words, &place.holes);
}

bool slip_find(const Mismatch *mismatch, GString *exact, GString *scaled) {
    Graph *graph = mismatch->subject->graph;
    Partial by;
    g_auto(Walk) walk = graph_walk(graph, 1, &mismatch->left);
    if (walk.count > MOST_NODES || !as_partial(graph, without_copies(graph, mismatch->left), &by)) {
        return true;
    }
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(Site));
    g_autoptr(GArray) guesses = g_array_new(false, false, sizeof(Guess));
    Search search = {graph, places, .guesses = guesses};
    NodeId changes = guess_all(&search, mismatch->subject->diag, by);
    if (changes && !guesses->len) {
        return true;
    }
    g_autofree double *multiples = changes ? mismatch_multiples(mismatch, (int)guesses->len, changes) : nullptr;
    if (!multiples) {
        return false;
    }
    Guess best = {SLIP_COUNT, 0};
    int fitting = 0;
    for (guint k = 0; k < guesses->len; k++) {
        Guess guess = g_array_index(guesses, Guess, k);
        if (guess.slip >= 0 && is_about(multiples[k], 1)) {
            fitting += guess.slip != best.slip;
            best = guess.slip < best.slip ? guess : best;
        } else if (guess.slip < 0 && !scaled->len && isfinite(multiples[k]) && !is_about(multiples[k], -1) &&
                   mismatch->wrong_count > 1) {
            say(scaled, graph, "the derivative of {y} is {D}, and yours has it ",
                &g_array_index(places, Site, guess.place).holes);
            g_string_append_printf(scaled, "multiplied by the constant factor %s",
                                   number_rounded(1 + multiples[k], 10).text);
        }
    }
    // At a single point, small whole numbers fit several slips by chance.
    if (fitting == 1 || (fitting && mismatch->wrong_count > 1)) {
        put_in_words(exact, &search, best);
    }
    return true;
}
