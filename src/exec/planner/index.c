// Affine indices and places.
#include "exec/planner/planner.h"

#include <string.h>

static bool has_axis(Axes axes, int axis) {
    return axes >> axis & 1;
}

static void set_constant(Index *index, int axis, int64_t position) {
    index->start[axis] = position;
    memset(index->step[axis], 0, sizeof index->step[axis]);
}

static void copy_axis(Index *to, int axis, const Index *from, int from_axis) {
    to->start[axis] = from->start[from_axis];
    memcpy(to->step[axis], from->step[from_axis], sizeof to->step[axis]);
}

// Sets `axes` to their element number `element`, the last running fastest.
static void unravel(const Shape *shape, Axes axes, int64_t element, Index *index) {
    for (int k = shape->rank - 1; k >= 0; k--) {
        if (has_axis(axes, k)) {
            int64_t extent = MAX(shape->dim[k], 1);
            set_constant(index, k, element % extent);
            element /= extent;
        }
    }
}

Shape index_domain(const Shape *shape, Axes unrolled) {
    return shape_reduce(shape, unrolled, false);
}

int64_t index_count(const Shape *shape, Axes axes) {
    int64_t count = 1;
    for (int k = 0; k < shape->rank; k++) {
        count *= has_axis(axes, k) ? shape->dim[k] : 1;
    }
    return count;
}

void index_of_element(const Shape *shape, Axes unrolled, int64_t element, Index *index) {
    unravel(shape, unrolled, element, index);
    for (int k = 0, along = 0; k < shape->rank; k++) {
        if (!has_axis(unrolled, k)) {
            set_constant(index, k, 0);
            index->step[k][along++] = 1;
        }
    }
}

int64_t index_element(const Item *item, const Shape *domain, const Index *index) {
    int64_t element = 0;
    int along = 0;
    for (int k = 0; k < item->shape->rank; k++) {
        int runs_along = -1;
        if (has_axis(item->unrolled, k)) {
            element = element * item->shape->dim[k] + index->start[k];
        } else if (along < domain->rank && domain->dim[along] == item->shape->dim[k] && index->start[k] == 0) {
            runs_along = along++;
        } else {
            return -1;
        }
        for (int d = 0; d < domain->rank; d++) {
            if (index->step[k][d] != (d == runs_along)) {
                return -1;
            }
        }
    }
    return along == domain->rank ? element : -1;
}

void index_map(const Graph *graph, const Node *node, const Index *narrow, Index *wide) {
    int own = node->shape->rank, other = graph_shape(graph, node->operand[0])->rank;
    int wide_rank = node->op == OP_VIEW ? other : own, narrow_rank = node->op == OP_VIEW ? own : other;
    ViewMap map = node_map(graph, node);
    for (int k = 0; k < wide_rank; k++) {
        set_constant(wide, k, map.start[k]);
        for (int j = 0; j < narrow_rank; j++) {
            wide->start[k] += map.step[k][j] * narrow->start[j];
            for (int d = 0; d < MAX_RANK; d++) {
                wide->step[k][d] += map.step[k][j] * narrow->step[j][d];
            }
        }
    }
}

static void index_before_view(const Item *item, const Shape *operand, int64_t term, const Index *index, Index *out) {
    const Shape *shape = item->shape;
    if (op_is_elementwise(item->op)) {
        for (int k = 0; k < operand->rank; k++) {
            if (operand->dim[k] == 1) {
                set_constant(out, k, 0);
            } else {
                copy_axis(out, k, index, k + shape->rank - operand->rank);
            }
        }
    } else if (op_is_reduction(item->op)) {
        unravel(operand, item->node->axes, term, out);
        for (int k = 0, kept = 0; k < operand->rank; k++) {
            if (!has_axis(item->node->axes, k)) {
                copy_axis(out, k, index, kept++);
            }
        }
    } else if (item->op == OP_JOIN) {
        int axis = item->node->axis;
        bool flat = operand->rank < shape->rank;
        for (int k = 0; k < operand->rank; k++) {
            copy_axis(out, k, index, k + (flat && k >= axis));
        }
        if (!flat) {
            set_constant(out, axis, term);
        }
    } else {
        // An UNVIEW's term is an element of its operand, and so is a RESHAPE's.
        index_of_element(operand, item->operand_unrolled, term, out);
    }
}

void index_operand(const Graph *graph, const Item *item, int k, int64_t term, const Index *index, Index *out) {
    const Edge *edge = &item->edge[k];
    Index narrow;
    index_before_view(item, edge_shape(edge), term, index, edge->view ? &narrow : out);
    if (edge->view) {
        index_map(graph, edge->view, &narrow, out);
    }
}

Access access_at(const Access *place, int rank, const Index *index) {
    Access access = {.buffer = place->buffer, .offset = place->offset, .length = place->length};
    for (int k = 0; k < rank; k++) {
        access.offset += place->stride[k] * index->start[k];
        for (int d = 0; d < MAX_RANK; d++) {
            access.stride[d] += place->stride[k] * index->step[k][d];
        }
    }
    return access;
}

Access access_dense(const Shape *shape) {
    Access place = {};
    shape_strides(shape, place.stride);
    return place;
}

Access access_of_view(const Graph *graph, const Node *view) {
    const Shape *whole = graph_shape(graph, view->operand[0]);
    Access place = access_dense(whole);
    ViewMap map = node_map(graph, view);
    return access_at(&place, whole->rank, &map);
}

Access access_of_item(const Item *item) {
    Access place = access_dense(item->shape);
    if (item->transposed) {
        int last = item->shape->rank - 1;
        place.stride[last - 1] = 1;
        place.stride[last] = item->shape->dim[last - 1];
    }
    return place;
}

Access access_of_edge(const Graph *graph, const Edge *edge) {
    Access place = access_of_item(edge->item);
    if (!edge->view) {
        return place;
    }
    ViewMap map = node_map(graph, edge->view);
    return access_at(&place, edge->item->shape->rank, &map);
}

bool access_is_dense(const Access *place, const Shape *shape) {
    int64_t stride = 1;
    for (int k = shape->rank - 1; k >= 0; stride *= shape->dim[k--]) {
        if (shape->dim[k] != 1 && place->stride[k] != stride) {
            return false;
        }
    }
    return true;
}

void access_merge_axes(Shape *domain, int count, Access *const *accesses) {
    int rank = 0;
    for (int d = 0; d < domain->rank; d++) {
        int64_t extent = domain->dim[d];
        if (extent == 1) {
            continue;
        }
        bool merges = rank > 0;
        for (int k = 0; merges && k < count; k++) {
            merges = accesses[k]->stride[rank - 1] == accesses[k]->stride[d] * extent;
        }
        rank += !merges;
        domain->dim[rank - 1] = merges ? domain->dim[rank - 1] * extent : extent;
        for (int k = 0; k < count; k++) {
            accesses[k]->stride[rank - 1] = accesses[k]->stride[d];
        }
    }
    domain->rank = rank;
}
