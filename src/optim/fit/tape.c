#include "optim/fit/tape.h"

#include "graph/walk.h"
#include "optim/squares/rows.h"

#include <math.h>

constexpr int64_t MOST_ROWS = 1000;

static bool lies_along(const Shape *shape, const Shape *rows) {
    Shape both = SCALAR;
    return shape_broadcast(shape, rows, &both) && shape_equal(&both, rows);
}

static EntryKind kind_of(const Graph *graph, const Node *node, bool varies, const Shape *rows) {
    if (!lies_along(node->shape, rows)) {
        return ENTRY_OPAQUE;
    }
    if (!varies) {
        return ENTRY_DATA;
    }
    bool moves = node->op == OP_VIEW || node->op == OP_RESHAPE;
    if (node->op == OP_VARIABLE || (moves && graph_size(graph, node->operand[0]) == 1)) {
        return ENTRY_COPY;
    }
    return op_is_elementwise(node->op) ? ENTRY_ELEMENT : ENTRY_OPAQUE;
}

// Evaluates the data that the parameters meet.
static bool read_data(Diag *diag, const Model *model, const Walk *walk, Tape *tape, NodeId picked) {
    Graph *graph = model->problem->graph;
    Shape shape = *graph_shape(graph, model->residuals);
    NodeId *nodes = ARENA_NEW(&tape->arena, NodeId, tape->count);
    double **results = ARENA_NEW(&tape->arena, double *, tape->count);
    int count = 0;
    for (int i = 0; i < tape->count; i++) {
        for (int k = 0; k < tape->entry[i].arity; k++) {
            int position = tape->entry[i].operand[k];
            Entry *entry = &tape->entry[position];
            if (entry->kind != ENTRY_DATA || entry->data) {
                continue;
            }
            NodeId node = walk->id[position];
            if (entry->by_row) {
                node = graph_reshape(graph, graph_broadcast(graph, node, shape), VECTOR(tape->all_rows));
                node = graph_gather(graph, node, 1, &picked);
            }
            nodes[count] = node;
            entry->data = results[count++] = ARENA_NEW(&tape->arena, double, entry->by_row ? tape->rows : 1);
        }
    }
    g_autoptr(Evaluator) evaluator = evaluator_new(diag, model->problem, count, nodes);
    if (evaluator) {
        evaluator_run(evaluator, ARENA_NEW(&tape->arena, double, model->problem->size), results);
    }
    return evaluator;
}

bool tape_init(Diag *diag, const Model *model, Tape *tape) {
    Graph *graph = model->problem->graph;
    g_auto(Walk) walk = graph_walk(graph, 1, &model->residuals);
    g_autofree bool *varies = walk_mark_dependent(graph, &walk, model->leaf_count, model->leaves);
    *tape = (Tape){.count = walk.count,
                   .leaf_count = model->leaf_count,
                   .all_rows = graph_size(graph, model->residuals),
                   .residuals = model->residuals};
    tape->rows = MIN(tape->all_rows, MOST_ROWS);
    tape->entry = ARENA_NEW(&tape->arena, Entry, walk.count);
    tape->offset = ARENA_NEW(&tape->arena, int64_t, model->leaf_count + 1);
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        Entry *entry = &tape->entry[i];
        *entry = (Entry){.kind = kind_of(graph, node, varies[i], graph_shape(graph, model->residuals)),
                         .op = node->op,
                         .arity = varies[i] ? node->arity : 0};
        entry->by_row = shape_size(node->shape) > 1 && entry->kind != ENTRY_COPY;
        entry->operand = ARENA_NEW(&tape->arena, int, entry->arity);
        for (int k = 0; k < entry->arity; k++) {
            entry->operand[k] = walk_position(&walk, node->operand[k]);
        }
    }
    for (int leaf = 0; leaf < model->leaf_count; leaf++) {
        tape->offset[leaf + 1] = tape->offset[leaf] + graph_size(graph, model->leaves[leaf]);
        int position = walk_position(&walk, model->leaves[leaf]);
        if (position >= 0) {
            tape->entry[position].kind = ENTRY_PARAMETER;
            tape->entry[position].leaf = leaf;
        }
    }
    NodeId picked = graph_some_rows(diag, graph, tape->rows, tape->all_rows);
    if (picked && tape->rows < tape->all_rows && graph_shape(graph, model->residuals)->rank == 1) {
        NodeId fewer = rows_pick(model->problem, model->residuals, picked);
        tape->residuals = fewer ? fewer : model->residuals;
    }
    return picked && read_data(diag, model, &walk, tape, picked);
}

void tape_clear(Tape *tape) {
    arena_clear(&tape->arena);
}

void tape_evaluate(Tape *tape, const double *x, int64_t row, int last) {
    for (Entry *entry = tape->entry; entry <= tape->entry + last; entry++) {
        double operand[MAX_ELEMENT_ARITY] = {};
        entry->pending = false;
        for (int k = 0; k < entry->arity; k++) {
            entry->pending |= tape->entry[entry->operand[k]].pending;
            operand[k % MAX_ELEMENT_ARITY] = tape->entry[entry->operand[k]].value;
        }
        switch (entry->kind) {
        case ENTRY_DATA: entry->value = entry->data ? entry->data[entry->by_row ? row : 0] : NAN; break;
        case ENTRY_PARAMETER:
            entry->value = x[tape->offset[entry->leaf]];
            entry->pending = isnan(entry->value);
            break;
        case ENTRY_COPY: entry->value = operand[0]; break;
        case ENTRY_ELEMENT:
            entry->value = entry->pending ? NAN : op_apply(entry->op, operand[0], operand[1], operand[2]);
            break;
        case ENTRY_OPAQUE: entry->value = NAN; break;
        }
    }
}
