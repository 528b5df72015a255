// Turns the sums of a split graph into CALLBACK nodes, each of which runs a program on the shares and adds up.
#include "base/cluster.h"
#include "base/interrupt.h"
#include "diff/lower.h"
#include "exec/program.h"
#include "exec/shares/split.h"

#include <stdlib.h>

// A block's largest array has about this many elements.
constexpr int64_t BLOCK_ELEMENTS = 1 << 18;

typedef struct {
    Callback callback;
    Program *programs[2]; // the second is for a short last block
    int64_t size;
    // For blocks. A program's inputs are the node's operands, then the block's rows of each column.
    int operand_count;
    GPtrArray *columns;
    int64_t rows, block_rows;
    const double **inputs;
    double *part;
} Exchange;

static void add_up_processes(Callback *callback, const double *const *operands, double *result) {
    const Exchange *exchange = (const Exchange *)callback;
    program_run(exchange->programs[0], operands, &result);
    cluster_sum(exchange->size, result);
}

static void add_up_blocks(Callback *callback, const double *const *operands, double *result) {
    const Exchange *exchange = (const Exchange *)callback;
    for (int k = 0; k < exchange->operand_count; k++) {
        exchange->inputs[k] = operands[k];
    }
    for (int64_t first = 0; first < exchange->rows && (first == 0 || !interrupt_pending());
         first += exchange->block_rows) {
        for (guint k = 0; k < exchange->columns->len; k++) {
            const Array *column = exchange->columns->pdata[k];
            exchange->inputs[exchange->operand_count + k] = column->data + first * (column->size / exchange->rows);
        }
        Program *program = exchange->programs[first + exchange->block_rows > exchange->rows];
        program_run(program, exchange->inputs, first == 0 ? &result : &exchange->part);
        int64_t size = first == 0 ? 0 : exchange->size;
#pragma omp simd
        for (int64_t i = 0; i < size; i++) {
            result[i] += exchange->part[i];
        }
    }
}

static void exchange_free(Callback *callback) {
    Exchange *exchange = (Exchange *)callback;
    program_free(exchange->programs[0]);
    program_free(exchange->programs[1]);
    g_ptr_array_unref(exchange->columns);
    g_free((void *)exchange->inputs);
    free(exchange->part);
    g_free(exchange);
}

// The same graph split for each size of share. They have the same images and sums, but for their shapes.
typedef struct {
    int count;
    const Split *splits;
    GArray *inputs, *totals; // pairs of a sum's INPUT and the node that it has become
} Assembly;

static void put_in_totals(const Assembly *assembly, int count, NodeId *nodes) {
    if (count > 0 && assembly->inputs->len > 0) {
        graph_substitute(assembly->splits->graph, count, nodes, (int)assembly->inputs->len,
                         (NodeId *)assembly->inputs->data, (NodeId *)assembly->totals->data);
    }
}

static NodeId joined_parts(const Split *split, guint first, guint end) {
    g_autofree NodeId *parts = g_new(NodeId, end - first);
    for (guint k = first; k < end; k++) {
        NodeId part = g_array_index(split->sums, Sum, k).part;
        parts[k - first] = graph_reshape(split->graph, part, VECTOR(graph_size(split->graph, part)));
    }
    return graph_join(split->graph, 0, 1, (int)(end - first), parts);
}

// The positions in the walk of what the program reads: the operands, then the columns, which the exchange is given.
static GArray *find_inputs(const Split *split, NodeId parts, Exchange *exchange) {
    g_auto(Walk) own = graph_walk(split->graph, 1, &parts);
    GArray *positions = g_array_new(false, false, sizeof(int));
    for (int i = 0; i < split->walk.count; i++) {
        const Image *image = &split->images[i];
        if (image->input && image->input != image->whole && walk_position(&own, image->input) >= 0) {
            g_array_append_val(positions, i);
        }
    }
    exchange->operand_count = (int)positions->len;
    for (int i = 0; split->blocks && i < split->walk.count; i++) {
        const Node *node = graph_node(split->graph, split->walk.id[i]);
        if (blocks_hold(split->blocks, node)) {
            g_array_append_val(positions, i);
            g_ptr_array_add(exchange->columns, array_ref(node->array));
        }
    }
    return positions;
}

// One node for the sums first..end-1, side by side.
static NodeId exchange_new(Diag *diag, const Assembly *assembly, guint first, guint end) {
    const Split *splits = assembly->splits;
    Graph *graph = splits->graph;
    NodeId parts = joined_parts(splits, first, end);
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){{.run = splits->blocks ? add_up_blocks : add_up_processes, .free = exchange_free},
                           .size = graph_size(graph, parts),
                           .rows = splits->block.rows,
                           .block_rows = splits->block.count,
                           .columns = g_ptr_array_new_with_free_func((GDestroyNotify)array_unref)};
    g_autoptr(GArray) positions = find_inputs(splits, parts, exchange);
    int count = (int)positions->len;
    g_autofree NodeId *nodes = g_new(NodeId, count);
    exchange->inputs = g_new(const double *, count);
    exchange->part = splits->blocks ? doubles_new(diag, exchange->size) : nullptr;
    bool ok = !splits->blocks || exchange->part;
    for (int form = 0; ok && form < assembly->count; form++) {
        for (int k = 0; k < count; k++) {
            const Image *image = &splits[form].images[g_array_index(positions, int, k)];
            nodes[k] = k < exchange->operand_count ? image->input : image->own;
        }
        parts = joined_parts(&splits[form], first, end);
        ProgramSpec spec = {.input_count = count, .inputs = nodes, .output_count = 1, .outputs = &parts};
        exchange->programs[form] = program_new(diag, graph, &spec);
        ok = exchange->programs[form];
    }
    if (!ok) {
        exchange_free(&exchange->callback);
        return NO_NODE;
    }
    for (int k = 0; k < exchange->operand_count; k++) {
        nodes[k] = splits->images[g_array_index(positions, int, k)].whole;
    }
    put_in_totals(assembly, exchange->operand_count, nodes);
    return graph_callback(graph, &exchange->callback, VECTOR(exchange->size), exchange->operand_count, nodes);
}

// Replaces the sums in the roots by one exchange for each group.
static bool assemble(Diag *diag, int forms, const Split *splits, int count, NodeId *roots) {
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(NodeId));
    g_autoptr(GArray) totals = g_array_new(false, false, sizeof(NodeId));
    Assembly assembly = {forms, splits, inputs, totals};
    Graph *graph = splits->graph;
    const Sum *sums = (const Sum *)splits->sums->data;
    for (guint first = 0, end = 0; first < splits->sums->len; first = end) {
        while (end < splits->sums->len && sum_group(&sums[end]) == sum_group(&sums[first])) {
            end++;
        }
        NodeId all = exchange_new(diag, &assembly, first, end);
        if (!all) {
            return false;
        }
        int64_t offset = 0;
        for (guint k = first; k < end; k++) {
            const Shape *shape = graph_shape(graph, sums[k].total);
            NodeId total = graph_reshape(graph, graph_slice(graph, all, 0, offset, shape_size(shape)), *shape);
            g_array_append_vals(inputs, &sums[k].total, 1);
            g_array_append_val(totals, total);
            offset += shape_size(shape);
        }
    }
    put_in_totals(&assembly, count, roots);
    return true;
}

bool shares_distribute(Diag *diag, Graph *graph, int count, NodeId *roots) {
    if (cluster_size() == 1) {
        return true;
    }
    g_auto(Split) split = {.graph = graph};
    split_roots(&split, count, roots, roots);
    return assemble(diag, 1, &split, count, roots);
}

// How many rows a block should have, from the widest array that is computed from the columns.
static int64_t block_rows(const Graph *graph, const Blocks *blocks, int count, const NodeId *roots) {
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    g_autofree bool *has_rows = g_new0(bool, walk.count);
    int64_t rows = blocks->columns[0]->shape.dim[0];
    int64_t widest = 1;
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        has_rows[i] = blocks_hold(blocks, node);
        for (int k = 0; k < node->arity; k++) {
            has_rows[i] |= has_rows[walk_position(&walk, node->operand[k])];
        }
        widest = has_rows[i] ? MAX(widest, shape_size(node->shape) / rows) : widest;
    }
    return MAX(BLOCK_ELEMENTS / widest, 2);
}

bool shares_in_blocks(Diag *diag, Graph *graph, const Blocks *blocks, int count, NodeId *roots) {
    int64_t rows = blocks->count > 0 ? blocks->columns[0]->shape.dim[0] : 0;
    int64_t most = rows > 0 ? block_rows(graph, blocks, count, roots) : 0;
    if (rows <= 2 * most) {
        return true;
    }
    int64_t turns = (rows + most - 1) / most;
    int64_t size = (rows + turns - 1) / turns;
    g_autofree NodeId *wholes = g_new(NodeId, count);
    if (!lower_for_running(diag, graph, count, roots)) {
        return false;
    }
    int forms = rows % size == 0 ? 1 : 2;
    Split splits[2] = {};
    for (int form = forms - 1; form >= 0; form--) {
        splits[form] =
            (Split){.graph = graph, .blocks = blocks, .block = {.rows = rows, .count = form == 0 ? size : rows % size}};
        split_roots(&splits[form], count, roots, wholes);
    }
    bool ok = splits->needs_place || assemble(diag, forms, splits, count, wholes);
    for (int k = 0; k < count && !splits->needs_place; k++) {
        roots[k] = wholes[k];
    }
    for (int form = 0; form < forms; form++) {
        split_clear(&splits[form]);
    }
    return ok;
}
