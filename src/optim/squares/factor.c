// The Jacobian's triangle: Householder's QR over blocks of rows, or one fused pass for J'J.
#include "optim/squares.h"

#include "base/interrupt.h"
#include "base/threads.h"
#include "optim/objective.h"
#include "optim/squares/rows.h"
#include "optim/vector.h"

// A block of the Jacobian has about this many elements, and a tile of it this many rows.
constexpr int64_t BLOCK_ELEMENTS = 1 << 17;
constexpr int64_t TILE_ROWS = 256;
// A large block is shared among this many triangles, whatever the number of threads.
constexpr int64_t LANES = 4;
// J'J is tried for few unknowns and many rows, and kept where no scaled column is this near to the span of the others.
constexpr int64_t GRAM_UNKNOWNS = 12;
constexpr int64_t GRAM_ROWS = 20'000;
constexpr double GRAM_LEAST_PIVOT = 5e-3;

// Some of the residuals with their Jacobian, a block at a time.
typedef struct {
    Evaluator *evaluator;
    int64_t rows, block_rows; // of its array's first axis
    int64_t width;            // how many residuals such a row has
    int piece_count;
    int64_t *columns; // of each piece of [J r]
    double **pieces;
} Segment;

struct Squares {
    const Problem *problem;
    NodeId residuals;
    int64_t n; // the triangles have one more column, for the residuals
    Triangular result;
    Evaluator *gram;
    double *products;
    GArray *segments; // made on first use
    double first_row; // of the block at hand
    int64_t lanes;
    double *triangles, *tiles;
    Pool pool;
};

// The Jacobian as matrices side by side, then the residuals. A number's own piece skips all that it has no part in.
static GArray *augmented_jacobian(const Problem *problem, NodeId residuals) {
    Graph *graph = problem->graph;
    GArray *pieces = g_array_new(false, false, sizeof(NodeId));
    bool by_parts =
        graph_node(graph, problem_gradient(problem, graph_reduce_all(graph, OP_SUM, residuals)))->op == OP_JOIN;
    for (int k = 0; k < (by_parts ? problem->part_count : 1); k++) {
        NodeId variable = by_parts ? problem->parts[k].node : problem->x;
        NodeId piece = graph_derivative(graph, residuals, variable);
        if (graph_shape(graph, piece)->rank > 2) {
            piece = graph_reshape(graph, piece, MATRIX(graph_size(graph, residuals), graph_size(graph, variable)));
        }
        g_array_append_val(pieces, piece);
    }
    g_array_append_val(pieces, residuals);
    return pieces;
}

static int64_t column_count(const Graph *graph, NodeId piece) {
    const Shape *shape = graph_shape(graph, piece);
    return shape->rank == 2 ? shape->dim[1] : 1;
}

// The lower triangle of [J r]'[J r], row after row.
static Evaluator *compile_gram(Diag *diag, const Squares *self) {
    Graph *graph = self->problem->graph;
    g_autoptr(GArray) pieces = augmented_jacobian(self->problem, self->residuals);
    NodeId columns[GRAM_UNKNOWNS + 1], sums[(GRAM_UNKNOWNS + 1) * (GRAM_UNKNOWNS + 2) / 2];
    int column = 0, count = 0;
    for (guint k = 0; k < pieces->len; k++) {
        NodeId piece = g_array_index(pieces, NodeId, k);
        for (int64_t j = 0; j < column_count(graph, piece); j++, column++) {
            columns[column] = graph_shape(graph, piece)->rank == 2 ? graph_pick(graph, piece, 1, j) : piece;
            for (int other = 0; other <= column; other++) {
                sums[count++] =
                    graph_reduce_all(graph, OP_SUM, graph_binary(graph, OP_MUL, columns[column], columns[other]));
            }
        }
    }
    NodeId all = graph_join(graph, 0, 1, count, sums);
    return evaluator_new(diag, self->problem, 1, &all);
}

// False where the columns are too near to dependent for it.
static bool factor_gram(Squares *self, const double *x) {
    int64_t n = self->n;
    Triangular *result = &self->result;
    evaluator_run(self->gram, x, &self->products);
    const double *last = self->products + n * (n + 1) / 2;
    result->sum = last[n];
    result->finite = isfinite(result->sum);
    if (!result->finite) {
        return true;
    }
    double lower[GRAM_UNKNOWNS * GRAM_UNKNOWNS] = {};
    for (int64_t i = 0; i < n; i++) {
        vector_copy(i + 1, self->products + i * (i + 1) / 2, lower + i * n);
    }
    if (!vector_is_finite(n * n, lower) || !dense_cholesky(n, lower)) {
        return false;
    }
    for (int64_t i = 0; i < n; i++) {
        if (!(lower[i * n + i] > GRAM_LEAST_PIVOT * vector_norm(n, lower + i * n)) || lower[i * n + i] < 1e-140) {
            return false;
        }
        for (int64_t j = 0; j < n; j++) {
            result->r[j * n + i] = lower[i * n + j];
        }
    }
    vector_copy(n, last, result->qtr);
    dense_triangular_solve(n, DENSE_ROWS(lower, n), TRIANGLE_LOWER, 1, result->qtr);
    result->leftover = result->sum - dense_dot(n, result->qtr, result->qtr);
    return result->leftover > 1e-6 * result->sum;
}

static void segment_clear(void *item) {
    Segment *segment = item;
    evaluator_free(segment->evaluator);
    g_free(segment->columns);
    g_free((void *)segment->pieces);
}

static bool add_segment(Diag *diag, Squares *self, NodeId node) {
    const Problem *problem = self->problem;
    Graph *graph = problem->graph;
    int64_t size = graph_size(graph, node);
    NodeId array = graph_node(graph, node)->op == OP_RESHAPE ? graph_node(graph, node)->operand[0] : node;
    int64_t rows = graph_shape(graph, array)->dim[0], width = size / rows;
    int64_t block_rows = MAX(MAX(BLOCK_ELEMENTS / (self->n + 1), LANES * TILE_ROWS) / width, 1);
    NodeId block = NO_NODE, first = graph_input(graph, nullptr, SCALAR);
    if (rows > 2 * block_rows) {
        block = rows_pick(problem, array, graph_binary(graph, OP_ADD, first, graph_range(graph, 1, block_rows)));
    }
    block_rows = block ? block_rows : rows;
    g_autoptr(GArray) pieces =
        augmented_jacobian(problem, block ? graph_reshape(graph, block, VECTOR(block_rows * width)) : node);
    int count = (int)pieces->len;
    Segment segment = {nullptr, rows, block_rows, width, count, g_new(int64_t, count), g_new(double *, count)};
    for (int k = 0; k < count; k++) {
        segment.columns[k] = column_count(graph, g_array_index(pieces, NodeId, k));
        segment.pieces[k] = pool_take(diag, &self->pool, segment.columns[k] * block_rows * width);
    }
    segment.evaluator = self->pool.failed ? nullptr
                                          : evaluator_new_with(diag, problem, first, &self->first_row, count,
                                                               &g_array_index(pieces, NodeId, 0));
    g_array_append_val(self->segments, segment);
    return segment.evaluator;
}

// Each long part of a join is a segment of its own, and the short ones make one together.
static bool make_segments(Diag *diag, Squares *self) {
    Graph *graph = self->problem->graph;
    const Node *node = graph_node(graph, self->residuals);
    int64_t columns = self->n + 1, rows = graph_size(graph, self->residuals);
    self->segments = g_array_new(false, false, sizeof(Segment));
    g_array_set_clear_func(self->segments, segment_clear);
    self->lanes = rows >= LANES * TILE_ROWS && rows * columns * columns > 1'000'000 ? LANES : 1;
    self->triangles = pool_take(diag, &self->pool, self->lanes * columns * columns);
    self->tiles = pool_take(diag, &self->pool, self->lanes * columns * TILE_ROWS);
    if (node->op != OP_JOIN) {
        return !self->pool.failed && (rows == 0 || add_segment(diag, self, self->residuals));
    }
    g_autofree NodeId *others = g_new(NodeId, node->arity);
    int count = 0;
    for (int k = 0; k < node->arity; k++) {
        if (graph_size(graph, node->operand[k]) * columns <= BLOCK_ELEMENTS) {
            others[count++] = node->operand[k];
        } else if (!add_segment(diag, self, node->operand[k])) {
            return false;
        }
    }
    return count == 0 || add_segment(diag, self, graph_join(graph, 0, 1, count, others));
}

// Folds a tile, which is stored by columns, into a triangle, with one reflection for each column.
static void absorb_tile(int64_t columns, double *triangle, int64_t rows, double *tile) {
    for (int64_t j = 0; j < columns; j++) {
        double *column = tile + j * TILE_ROWS, *row = triangle + j * columns;
        double below = vector_norm(rows, column);
        if (below < DBL_MIN) {
            continue;
        }
        double diagonal = -copysign(hypot(row[j], below), row[j]), lead = row[j] - diagonal;
        vector_scale(rows, 1 / lead, column, column);
        row[j] = diagonal;
        for (int64_t k = j + 1; k < columns; k++) {
            double *other = tile + k * TILE_ROWS;
            double amount = lead / diagonal * (row[k] + dense_dot(rows, column, other));
            row[k] += amount;
            vector_along(rows, other, amount, column, other);
        }
    }
}

// Rows first..end-1 of the matrices that a segment has computed.
typedef struct {
    const Squares *squares;
    const Segment *segment;
    int64_t first, end, lanes;
} Block;

static void absorb_share(void *context, int64_t lane, int) {
    const Block *block = context;
    const Segment *segment = block->segment;
    int64_t columns = block->squares->n + 1;
    double *tile = block->squares->tiles + lane * columns * TILE_ROWS;
    for (int64_t first = block->first + lane * TILE_ROWS; first < block->end; first += block->lanes * TILE_ROWS) {
        int64_t rows = MIN(TILE_ROWS, block->end - first);
        double *column = tile;
        for (int k = 0; k < segment->piece_count; k++) {
            int64_t width = segment->columns[k];
            for (int64_t j = 0; j < width; j++, column += TILE_ROWS) {
                for (int64_t i = 0; i < rows; i++) {
                    column[i] = segment->pieces[k][(first + i) * width + j];
                }
            }
        }
        absorb_tile(columns, block->squares->triangles + lane * columns * columns, rows, tile);
    }
}

static void factor_blocks(Squares *self, const double *x) {
    int64_t n = self->n, columns = n + 1;
    vector_zero(self->lanes * columns * columns, self->triangles);
    for (guint k = 0; k < self->segments->len; k++) {
        const Segment *segment = &g_array_index(self->segments, Segment, k);
        for (int64_t done = 0; done < segment->rows && !interrupt_pending(); done += segment->block_rows) {
            // The last block overlaps the one before, so that all have one shape.
            int64_t first = MIN(done, segment->rows - segment->block_rows);
            self->first_row = (double)first;
            evaluator_run(segment->evaluator, x, segment->pieces);
            Block block = {self, segment, (done - first) * segment->width, segment->block_rows * segment->width,
                           self->lanes};
            threads_run(self->lanes, absorb_share, &block);
        }
    }
    for (int64_t lane = 1; lane < self->lanes; lane++) {
        Segment triangle = {
            .piece_count = 1, .columns = &columns, .pieces = (double *[]){self->triangles + lane * columns * columns}};
        absorb_share(&(Block){self, &triangle, 0, columns, 1}, 0, 0);
    }
    Triangular *result = &self->result;
    for (int64_t i = 0; i < n; i++) {
        vector_copy(n, self->triangles + i * columns, result->r + i * n);
        result->qtr[i] = self->triangles[i * columns + n];
    }
    result->leftover = pow(self->triangles[n * columns + n], 2);
    result->sum = result->leftover + dense_dot(n, result->qtr, result->qtr);
    result->finite = isfinite(result->sum) && vector_is_finite(n * n, result->r) && !interrupt_pending();
}

Squares *squares_new(Diag *diag, const Problem *problem, NodeId residuals) {
    int64_t n = problem->size;
    g_autoptr(Squares) self = g_new(Squares, 1);
    *self = (Squares){.problem = problem, .residuals = residuals, .n = n};
    self->result.r = pool_take(diag, &self->pool, n * n);
    self->result.qtr = pool_take(diag, &self->pool, n);
    if (n <= GRAM_UNKNOWNS && graph_size(problem->graph, residuals) >= GRAM_ROWS) {
        self->products = pool_take(diag, &self->pool, (n + 1) * (n + 2) / 2);
        self->gram = compile_gram(diag, self);
        if (!self->gram) {
            return nullptr;
        }
    }
    return self->pool.failed ? nullptr : g_steal_pointer(&self);
}

void squares_free(Squares *squares) {
    if (squares) {
        evaluator_free(squares->gram);
        g_clear_pointer(&squares->segments, g_array_unref);
        pool_clear(&squares->pool);
        g_free(squares);
    }
}

const Triangular *squares_factor(Diag *diag, Squares *squares, const double *x) {
    if (squares->gram && factor_gram(squares, x)) {
        return &squares->result;
    }
    if (!squares->segments && !make_segments(diag, squares)) {
        g_clear_pointer(&squares->segments, g_array_unref);
        return nullptr;
    }
    factor_blocks(squares, x);
    return &squares->result;
}
