#include "exec/shares/column.h"

#include "base/cluster.h"

#include <string.h>

Share share_of_count(int64_t count) {
    g_autofree double *counts = g_new0(double, cluster_size());
    counts[cluster_rank()] = (double)count;
    cluster_sum(cluster_size(), counts);
    static int64_t origins;
    Share share = {.count = count, .origin = ++origins};
    for (int k = 0; k < cluster_size(); k++) {
        share.first += k < cluster_rank() ? (int64_t)counts[k] : 0;
        share.rows += (int64_t)counts[k];
    }
    return share;
}

static void column_run(Callback *callback, const double *const *operands, double *result) {
    const Column *column = (const Column *)callback;
    int64_t size = column->share.rows * column->width;
    if (!column->own) {
        memcpy(result, operands[0], size * sizeof *result);
        return;
    }
    memset(result, 0, size * sizeof *result);
    memcpy(result + column->share.first * column->width, column->own->data, column->own->size * sizeof *result);
    cluster_sum(size, result);
}

static void column_free(Callback *callback) {
    Column *column = (Column *)callback;
    g_clear_pointer(&column->own, array_unref);
    g_free(column);
}

static Callback *column_new(const Shape *whole, Share share, Array *own) {
    Column *column = g_new(Column, 1);
    *column = (Column){{.run = column_run, .free = column_free}, share, shape_size(whole) / share.rows, own};
    return &column->callback;
}

NodeId shares_column(Graph *graph, Array *own, Share share) {
    Shape shape = own->shape;
    shape.dim[0] = share.rows;
    return graph_callback(graph, column_new(&shape, share, array_ref(own)), shape, 0, nullptr);
}

NodeId shares_spread(Graph *graph, NodeId whole) {
    // Fewer rows for each process are not worth a message.
    constexpr int64_t LEAST_ROWS = 4;
    const Shape *shape = graph_shape(graph, whole);
    int64_t rows = shape->dim[0];
    if (cluster_size() == 1 || rows < LEAST_ROWS * cluster_size()) {
        return whole;
    }
    int64_t first = rows * cluster_rank() / cluster_size();
    Share share = {rows, first, rows * (cluster_rank() + 1) / cluster_size() - first, 0};
    return graph_callback(graph, column_new(shape, share, nullptr), *shape, 1, &whole);
}

bool shares_is_column(const Node *node) {
    return node->op == OP_CALLBACK && node->callback->run == column_run;
}
