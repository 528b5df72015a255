// The steps that work on whole arrays.
#include "exec/planner/planner.h"

#include <math.h>

// In nanoseconds.
constexpr double MULTIPLY_ADD = 0.03;
constexpr double MOVE = 0.3;
constexpr double CALL = 20;

// Strides over the result's leading axes and its rows, with 0 where the operand is broadcast.
static Access batch_strides(const Access *place, const Shape *shape, int leading) {
    Access batched = {.buffer = place->buffer, .offset = place->offset};
    for (int d = 0; d < shape->rank - 2; d++) {
        batched.stride[d + leading - (shape->rank - 2)] = shape->dim[d] == 1 ? 0 : place->stride[d];
    }
    return batched;
}

static double describe_product(Call *call, const Item *item) {
    const Shape *a = edge_shape(&item->edge[0]), *b = edge_shape(&item->edge[1]);
    const int64_t *a_stride = call->operand[0].stride, *b_stride = call->operand[1].stride;
    Product *product = &call->product;
    *product = (Product){.m = 1, .n = 1, .k = a->dim[a->rank - 1], .a.column_stride = a_stride[a->rank - 1]};
    if (a->rank > 1) {
        product->m = a->dim[a->rank - 2];
        product->a.row_stride = a_stride[a->rank - 2];
    }
    product->b.row_stride = b_stride[MAX(b->rank - 2, 0)];
    if (b->rank > 1) {
        product->n = b->dim[b->rank - 1];
        product->b.column_stride = b_stride[b->rank - 1];
    }

    int leading = item->shape->rank - (a->rank > 1) - (b->rank > 1);
    Shape *batches = &call->batches;
    *batches = shape_part(item->shape, 0, leading);
    double work = MULTIPLY_ADD * (double)shape_size(item->shape) * (double)product->k;
    call->operand[0] = batch_strides(&call->operand[0], a, leading);
    call->operand[1] = batch_strides(&call->operand[1], b, leading);
    access_merge_axes(batches, 2, (Access *[]){&call->operand[0], &call->operand[1]});
    if (batches->rank > 0) {
        int last = --batches->rank;
        int64_t a_step = a_stride[last], b_step = b_stride[last], count = batches->dim[last];
        if (b_step == 0 && (product->m == 1 || a_step == product->m * product->a.row_stride)) {
            // Many matrices times the same one are one tall product.
            product->a.row_stride = product->m == 1 ? a_step : product->a.row_stride;
            product->m *= count;
        } else {
            product->batch = count;
            product->a_step = a_step;
            product->b_step = b_step;
            product->c_step = product->m * product->n;
        }
    }
    return work;
}

static void split_at(Call *call, const Shape *shape, int axis) {
    call->outer = call->inner = 1;
    call->extent = axis < shape->rank ? shape->dim[axis] : 1;
    for (int d = 0; d < shape->rank; d++) {
        call->outer *= d < axis ? shape->dim[d] : 1;
        call->inner *= d > axis ? shape->dim[d] : 1;
    }
}

// Fills in what is particular to the operation, and gives its work.
static double describe(Planner *planner, Call *call, const Item *item) {
    double size = (double)shape_size(item->shape);
    switch (item->op) {
    case OP_MATMUL: return describe_product(call, item);
    case OP_GATHER:
    case OP_SCATTER:
        split_at(call, item->op == OP_GATHER ? edge_shape(item->edge) : item->shape, 0);
        call->outer = shape_size(edge_shape(&item->edge[1]));
        return MOVE * (size + (double)call->outer * (double)(call->inner + 4));
    case OP_CUMSUM:
        split_at(call, item->shape, item->node->axis);
        call->reversed = item->node->reversed;
        return 2 * MOVE * size;
    case OP_ARGSORT:
        split_at(call, item->shape, MAX(item->shape->rank - 1, 0));
        call->workspace = planner_buffer(planner, 4 * call->extent);
        return 10 * MOVE * size * log2((double)call->extent + 1);
    case OP_CALLBACK:
        call->callback = item->node->callback;
        call->arguments = ARENA_NEW(&planner->plan->arena, const double *, call->count + 1);
        return 1e5;
    default:
        call->matrix =
            matrix_op_of(item->op, edge_shape(item->edge), call->count > 1 ? edge_shape(&item->edge[1]) : nullptr);
        int64_t n = call->matrix.n;
        call->workspace =
            planner_buffer(planner, planner->request->portable ? n * n : matrix_op_workspace(&call->matrix));
        return MOVE * (double)shape_size(edge_shape(item->edge)) * (double)(call->matrix.n + call->matrix.k + 10);
    }
}

void whole_add_call(Planner *planner, Item *item) {
    if (shape_size(item->shape) == 0) {
        return;
    }
    Arena *arena = &planner->plan->arena;
    Call *call = ARENA_NEW(arena, Call, 1);
    *call = (Call){item->op, item->edge_count, ARENA_NEW(arena, Access, item->edge_count),
                   planner_locate(planner, item, (Access){}), .workspace = -1};
    for (int k = 0; k < item->edge_count; k++) {
        call->operand[k] = planner_locate(planner, item->edge[k].item, access_of_edge(planner->graph, &item->edge[k]));
    }
    call->work = CALL + describe(planner, call, item);
    planner->plan->work += call->work;
    Step step = {STEP_CALL, .call = call};
    g_array_append_val(planner->steps, step);
}
