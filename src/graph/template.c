#include "graph/template.h"

#include "graph/operators.h"
#include "syntax/parse.h"

#include <string.h>

// A template's tree, with its operations looked up.
typedef struct Form Form;
struct Form {
    Op op;     // INPUT for a hole, VIEW for a transpose, CALL for one of `shorthands`
    int which; // the hole or the shorthand
    double number;
    int count;
    const Form *child[MAX_ELEMENT_ARITY];
};

typedef struct {
    Graph *graph;
    const Holes *holes;
    ElementBuilder *build;
} Builder;

// What matrix adjoints call, besides operations. In these, i and j are the row and column numbers.
static const char *const shorthands[][2] = {
    {"total", nullptr}, // the sum of each matrix
    {"symmetric", "(a + a')/2"},
    {"lower_half", "a*((i > j) + (i == j)/2)"},
    {"inverse_gaps", "if i == j then 0 else 1/(b - b')"},
};

static void set_function(Form *form, Name name) {
    for (size_t k = 0; k < G_N_ELEMENTS(shorthands); k++) {
        if (strcmp(shorthands[k][0], name) == 0) {
            *form = (Form){.op = OP_CALL, .which = (int)k};
            return;
        }
    }
    for (form->op = 0; strcmp(op_info[form->op].name, name) != 0; form->op++) {
        g_assert(form->op + 1 < OP_COUNT);
    }
}

static const Form *form_of_tree(Arena *arena, const Ast *ast) {
    Form *form = ARENA_NEW(arena, Form, 1);
    switch (ast->kind) {
    case AST_NUMBER: *form = (Form){.op = OP_NUMBER, .number = ast->number}; break;
    case AST_NAME:
        form->op = ast->name == NAME("pi") || ast->name == NAME("e") ? OP_CONSTANT : OP_INPUT;
        form->which = ast->name[0] - 'a';
        form->number = ast->name == NAME("pi") ? G_PI : G_E;
        break;
    case AST_COMPARE: form->op = operator_op(ast->relations[0]); break;
    case AST_IF: form->op = OP_IF; break;
    case AST_PRIME: form->op = OP_VIEW; break;
    case AST_CALL: set_function(form, ast->child[0]->name); break;
    default: form->op = operator_op(ast->oper);
    }
    for (int k = ast->kind == AST_CALL; k < ast->count && form->count < MAX_ELEMENT_ARITY; k++) {
        form->child[form->count++] = form_of_tree(arena, ast->child[k]);
    }
    return form;
}

static const Form *form_of(const char *text) {
    static GHashTable *forms;
    static Arena arena;
    forms = forms ? forms : g_hash_table_new(nullptr, nullptr);
    const Form *form = g_hash_table_lookup(forms, text);
    if (!form) {
        g_autoptr(Script) script = script_new((Source){.name = "template", .text = text, .length = strlen(text)});
        Diag diag;
        if (!script_parse(&diag, script)) {
            g_error("%s: %s", text, diag.cause);
        }
        form = form_of_tree(&arena, script->root->child[0]);
        g_hash_table_insert(forms, (void *)text, (void *)form);
    }
    return form;
}

static NodeId build_shorthand(const Builder *builder, int which, NodeId a) {
    Graph *graph = builder->graph;
    const Shape *shape = graph_shape(graph, a);
    if (!shorthands[which][1]) {
        Axes matrix = 3U << (shape->rank - 2);
        return graph_reshape(graph, graph_reduce(graph, OP_SUM, a, matrix), shape_reduce(shape, matrix, true));
    }
    NodeId numbers = graph_range(graph, 1, shape->dim[shape->rank - 1]);
    Holes holes = {
        .HOLE('a') = a,
        .HOLE('b') = graph_insert_axis(graph, a, shape->rank - 1), // a vector as a row
        .HOLE('i') = graph_insert_axis(graph, numbers, 1),
        .HOLE('j') = numbers,
    };
    return template_build(graph, shorthands[which][1], &holes, builder->build);
}

static NodeId build_form(const Builder *builder, const Form *form) {
    Graph *graph = builder->graph;
    NodeId operand[MAX_ELEMENT_ARITY] = {};
    for (int k = 0; k < form->count; k++) {
        operand[k] = build_form(builder, form->child[k]);
    }
    if (op_is_elementwise(form->op)) {
        return builder->build(graph, form->op, operand[0], operand[1], operand[2]);
    }
    switch (form->op) {
    case OP_NUMBER: return graph_number(graph, form->number);
    case OP_CONSTANT: return graph_constant(graph, form->number == G_PI ? NAME("pi") : NAME("e"));
    case OP_INPUT: return builder->holes->hole[form->which];
    case OP_VIEW: return graph_transpose(graph, operand[0]);
    case OP_CALL: return build_shorthand(builder, form->which, operand[0]);
    case OP_MATMUL: return graph_matmul(graph, operand[0], operand[1]);
    case OP_SOLVE: return graph_solve(graph, OP_SOLVE, operand[0], operand[1]);
    default:
        return op_is_reduction(form->op) ? graph_reduce_all(graph, form->op, operand[0])
                                         : graph_matrix_op(graph, form->op, operand[0]);
    }
}

NodeId template_build(Graph *graph, const char *text, const Holes *holes, ElementBuilder *build) {
    return build_form(&(Builder){graph, holes, build}, form_of(text));
}

// What is still to be matched, so that a later failure can undo the order chosen for an earlier sum or product.
typedef struct Goal Goal;
struct Goal {
    const Form *form;
    NodeId id;
    const Goal *next;
};

static bool match(const Graph *graph, const Goal *goal, Holes *holes) {
    if (!goal) {
        return true;
    }
    const Form *form = goal->form;
    const Node *node = graph_node(graph, goal->id);
    if (form->op == OP_INPUT) {
        NodeId *hole = &holes->hole[form->which], before = *hole;
        *hole = goal->id;
        bool matched = (before == NO_NODE || before == goal->id) && match(graph, goal->next, holes);
        *hole = matched ? goal->id : before;
        return matched;
    }
    if (node->op != form->op || (form->op == OP_VIEW && !graph_is_transpose(graph, goal->id))) {
        return false;
    }
    if (form->count <= 0) {
        return node->value == form->number && (form->op == OP_CONSTANT || !node->name) &&
               match(graph, goal->next, holes);
    }
    for (int swap = 0; swap <= (form->op == OP_ADD || form->op == OP_MUL); swap++) {
        Goal parts[MAX_ELEMENT_ARITY] = {};
        for (int k = 0; k < form->count; k++) {
            parts[k] =
                (Goal){form->child[k], node->operand[k ^ swap], k + 1 < form->count ? &parts[k + 1] : goal->next};
        }
        if (match(graph, parts, holes)) {
            return true;
        }
    }
    return false;
}

bool template_match(const Graph *graph, const char *pattern, NodeId id, Holes *holes) {
    return match(graph, &(Goal){form_of(pattern), id, nullptr}, holes);
}
