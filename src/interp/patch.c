#include "interp/patch.h"

#include "interp/index.h"

constexpr int64_t FEW_BLOCKS = 16;

struct Patch {
    int depth;          // how many indices pick a block
    GHashTable *blocks; // a block's number to its node
};

void patch_free(Patch *patch) {
    g_hash_table_unref(patch->blocks);
    g_free(patch);
}

static NodeId written(const Patch *patch, int64_t block) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(patch->blocks, GSIZE_TO_POINTER(block)));
}

bool replace_rows(Interp *in, NodeId base, const Array *positions, NodeId rows, NodeId *out) {
    const Shape *shape = graph_shape(in->graph, base);
    g_autoptr(Array) source = array_new(in->diag, VECTOR(shape->dim[0]));
    if (!source) {
        return false;
    }
    for (int64_t i = 0; i < source->size; i++) {
        source->data[i] = (double)i + 1;
    }
    for (int64_t k = 0; k < positions->size; k++) {
        source->data[(int64_t)positions->data[k]] = (double)(source->size + k + 1);
    }
    NodeId index = graph_data(in->graph, nullptr, source);
    *out = graph_gather(in->graph, graph_join(in->graph, 0, shape->rank, 2, (NodeId[]){base, rows}), 1, &index);
    return true;
}

static bool join_blocks(Interp *in, const Patch *patch, NodeId base, NodeId *out) {
    const Shape *shape = graph_shape(in->graph, base);
    int64_t count = shape->dim[0], writes = g_hash_table_size(patch->blocks), next = 0;
    bool dense = count <= MAX(FEW_BLOCKS, 4 * writes);
    g_autofree NodeId *parts = g_new(NodeId, dense ? count : writes);
    g_autoptr(Array) positions = array_new(in->diag, VECTOR(writes));
    if (!positions) {
        return false;
    }
    for (int64_t block = 0; block < count; block++) {
        NodeId part = written(patch, block);
        if (dense) {
            parts[next++] = part ? part : graph_pick(in->graph, base, 0, block);
        } else if (part) {
            positions->data[next] = (double)block;
            parts[next++] = part;
        }
    }
    *out = graph_join(in->graph, 0, shape->rank, (int)next, parts);
    return dense || replace_rows(in, base, positions, *out, out);
}

bool patch_join(Interp *in, Local *local) {
    if (!local->patch) {
        return true;
    }
    Shape shape = *graph_shape(in->graph, local->value.node);
    Shape leading = shape_part(&shape, 0, local->patch->depth), rest = shape_part(&shape, leading.rank, shape.rank);
    NodeId joined, base = graph_reshape(in->graph, local->value.node, shape_insert(&rest, 0, shape_size(&leading)));
    if (!join_blocks(in, local->patch, base, &joined)) {
        return false;
    }
    local->value.node = graph_reshape(in->graph, joined, shape);
    g_clear_pointer(&local->patch, patch_free);
    return true;
}

bool patch_read(Interp *in, Local *local, int count, const Value *indices, Value *out) {
    int64_t block = -1;
    int depth = local->patch ? local->patch->depth : 0;
    if (depth > 0 && count >= depth &&
        !index_block(in, graph_shape(in->graph, local->value.node), depth, indices, &block)) {
        return false;
    }
    NodeId part = block >= 0 ? written(local->patch, block) : NO_NODE;
    if (part) {
        *out = value_node(part);
        return count == depth || index_value(in, *out, count - depth, indices + depth, out);
    }
    return (block >= 0 || patch_join(in, local)) && index_value(in, local->value, count, indices, out);
}

bool patch_write(Interp *in, Local *local, int count, int64_t block, NodeId part) {
    if (local->patch && local->patch->depth != count && !patch_join(in, local)) {
        return false;
    }
    if (!local->patch) {
        NodeId base;
        if (!as_node(in, local->value, &base)) {
            return false;
        }
        value_clear(&local->value);
        local->value = value_node(base);
        local->patch = g_new(Patch, 1);
        *local->patch = (Patch){count, g_hash_table_new(nullptr, nullptr)};
    }
    g_hash_table_insert(local->patch->blocks, GSIZE_TO_POINTER(block), GUINT_TO_POINTER(part));
    return true;
}
