// Orders the work. Of all that could run, the smallest goes first, so that a loop over much data waits until it can
// take in as much as possible: a loss and all its gradients, say.
#include "exec/planner/planner.h"

#include <stdlib.h>

// The tasks that could run in one loop.
typedef struct {
    Shape domain;
    Item *first, *last;
} Group;

typedef struct {
    Planner *planner;
    GPtrArray *ready; // items whose edges are all ready, and whose users have not heard of it
    GTree *groups;
} Scheduler;

int planner_buffer(Planner *planner, int64_t size) {
    Buffer buffer = {.size = size};
    g_array_append_val(planner->buffers, buffer);
    return (int)planner->buffers->len - 1;
}

Access planner_locate(Planner *planner, Item *item, Access place) {
    Item *root = item;
    int64_t offset = 0;
    for (; root->home; root = root->home) {
        offset += root->offset;
    }
    if (root->buffer < 0) {
        root->buffer = planner_buffer(planner, shape_size(root->shape));
    }
    place.buffer = root->buffer;
    place.offset += offset;
    // Shortens the path, or a list that grows part by part would be quadratic.
    while (item->home) {
        Item *home = item->home;
        int64_t rest = offset - item->offset;
        item->home = root;
        item->offset = offset;
        item = home;
        offset = rest;
    }
    return place;
}

void planner_fill(Planner *planner, Access place, int64_t count, double value) {
    Step step = {STEP_FILL, .fill = arena_copy(&planner->plan->arena, &(Fill){place, count, value}, 1, sizeof(Fill))};
    g_array_append_val(planner->steps, step);
}

static gint compare_domains(gconstpointer first, gconstpointer second) {
    const Shape *a = first, *b = second;
    int64_t difference = shape_size(a) - shape_size(b);
    difference = difference ? difference : a->rank - b->rank;
    for (int k = 0; !difference && k < a->rank; k++) {
        difference = a->dim[k] - b->dim[k];
    }
    return (difference > 0) - (difference < 0);
}

static void add_task(Scheduler *scheduler, Item *item) {
    Shape domain = index_domain(item->shape, item->unrolled);
    Group *group = g_tree_lookup(scheduler->groups, &domain);
    if (group) {
        group->last->next = item;
    } else {
        group = ARENA_NEW(&scheduler->planner->arena, Group, 1);
        *group = (Group){domain, .first = item};
        g_tree_insert(scheduler->groups, &group->domain, group);
    }
    group->last = item;
}

static void tell_users(Scheduler *scheduler, const Item *item, bool fused) {
    for (const Edge *edge = item->users; edge; edge = edge->next) {
        if (edge->fused == fused && --edge->user->waiting == 0) {
            g_ptr_array_add(scheduler->ready, edge->user);
        }
    }
}

static void mark_stored(Scheduler *scheduler, Item *item) {
    item->stored = true;
    tell_users(scheduler, item, false);
}

static void take_ready(Scheduler *scheduler) {
    for (guint k = 0; k < scheduler->ready->len; k++) {
        Item *item = scheduler->ready->pdata[k];
        if (item->role == ROLE_LAZY || item->role == ROLE_PUT) {
            tell_users(scheduler, item, true);
            if (item->kept) {
                add_task(scheduler, item);
            }
            continue;
        }
        if (item->role == ROLE_CALL) {
            whole_add_call(scheduler->planner, item);
        }
        mark_stored(scheduler, item);
    }
    g_ptr_array_set_size(scheduler->ready, 0);
}

void schedule_items(Planner *planner) {
    g_autoptr(GPtrArray) ready = g_ptr_array_new();
    g_autoptr(GTree) groups = g_tree_new(compare_domains);
    Scheduler scheduler = {planner, ready, groups};
    for (guint k = 0; k < planner->items->len; k++) {
        Item *item = planner->items->pdata[k];
        item->waiting = item->edge_count;
        if (item->waiting == 0) {
            g_ptr_array_add(ready, item);
        }
    }
    for (take_ready(&scheduler); g_tree_nnodes(groups) > 0; take_ready(&scheduler)) {
        Group *group = g_tree_node_value(g_tree_node_first(groups));
        g_tree_remove(groups, &group->domain);
        body_add_loop(planner, &group->domain, group->first);
        for (Item *task = group->first; task; task = task->next) {
            mark_stored(&scheduler, task);
        }
    }
}

Plan *plan_new(Graph *graph, const PlanRequest *request) {
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(Step));
    g_autoptr(GArray) buffers = g_array_new(false, false, sizeof(Buffer));
    Plan *plan = g_new0(Plan, 1);
    Planner planner = {graph, request, plan, .items = items, .steps = steps, .buffers = buffers};
    NodeId *roots = arena_copy(&planner.arena, request->outputs, request->output_count, sizeof *roots);
    prepare_roots(graph, request, roots);
    items_build(&planner, roots);
    schedule_items(&planner);
    arena_clear(&planner.arena);

    plan->input_count = request->input_count;
    plan->output_count = request->output_count;
    plan->exact = request->exact;
    plan->buffer_count = (int)buffers->len;
    plan->buffer = arena_copy(&plan->arena, buffers->data, buffers->len, sizeof(Buffer));
    plan->step_count = (int)steps->len;
    plan->step = arena_copy(&plan->arena, steps->data, steps->len, sizeof(Step));
    memory_assign(plan);
    return plan;
}

void plan_free(Plan *plan) {
    if (plan) {
        arena_clear(&plan->arena);
        g_free(plan);
    }
}
