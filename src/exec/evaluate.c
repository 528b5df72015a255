// graph_evaluate. A loop in a user's program builds graphs of one form again and again, on other numbers, so plans are
// kept by form. Expanding a derivative can take longer than computing it, so those are also kept as they were written.
#include "exec/evaluate.h"

#include "base/interrupt.h"
#include "diff/lower.h"
#include "exec/form.h"
#include "exec/program.h"
#include "exec/shares/shares.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int64_t MAX_KEPT_MEMORY = 1 << 20; // doubles: of the last run, and of each derivative's constants

// The memory of the last run; null while one is under way.
static double *spare_memory;
static int64_t spare_size;

static void drop_results(int count, Array **results) {
    for (int k = 0; k < count; k++) {
        g_clear_pointer(&results[k], array_unref);
    }
}

static bool run_in_spare_memory(Diag *diag, Machine *machine) {
    bool fits = spare_memory && spare_size >= machine_memory(machine);
    int64_t size = fits ? spare_size : machine_memory(machine);
    double *memory = fits ? g_steal_pointer(&spare_memory) : doubles_new(diag, size);
    if (!memory) {
        return false;
    }
    machine_attach(machine, memory);
    machine->interruptible = true;
    machine->fault = (Fault){};
    machine_run(machine);
    if (size <= MAX_KEPT_MEMORY) {
        free(spare_memory);
        spare_memory = memory;
        spare_size = size;
    } else {
        free(memory);
    }
    return interrupt_check(diag);
}

// The machine's first inputs are all the form's knowns, or those that are marked.
static bool run_form(Diag *diag, Machine *machine, const Form *form, const bool *marked, Array **results) {
    for (int k = 0, input = 0; k < form->known_count; k++) {
        if (!marked || marked[k]) {
            machine->buffers[input++] = (double *)form->known[k].numbers;
        }
    }
    for (int k = 0; k < form->count; k++) {
        results[k] = array_new(diag, *graph_shape(form->graph, form->roots[k]));
        if (!results[k]) {
            drop_results(k, results);
            return false;
        }
        machine->buffers[machine->plan->input_count + k] = results[k]->data;
    }
    bool done = run_in_spare_memory(diag, machine);
    if (!done) {
        drop_results(form->count, results);
    }
    return done;
}

bool evaluate_lowered(Diag *diag, Graph *graph, int count, const NodeId *roots, Array **results, Fault *fault) {
    static Kept plans[64][CACHE_WAYS];
    static FormCache cache = {G_N_ELEMENTS(plans), .kept = plans};
    g_auto(Form) form = form_of(graph, count, roots);
    Machine once = {};
    Machine *machine = form.can_be_kept ? &form_cache_find(&cache, &form)->machine : &once;
    if (!machine->plan) {
        PlanRequest request = form_request(&form, nullptr);
        machine_init(machine, plan_new(graph, &request), (Iteration){}, 0);
    }
    bool done = run_form(diag, machine, &form, nullptr, results);
    *fault = machine->fault;
    machine_clear(&once);
    return done;
}

// Derivatives. Lowering makes use of known values, as in x^2, so a known becomes an input only once it has changed.

typedef struct {
    int count;
    Known *first; // with a reference to each array, which therefore cannot change
    double *number;
    bool *changes;
    GPtrArray *data; // the plan's constants
    bool refused;    // they are too large, or it cannot be lowered with inputs
} Sightings;

static void sightings_free(void *notes) {
    Sightings *seen = notes;
    for (int k = 0; k < seen->count; k++) {
        array_unref(seen->first[k].array);
    }
    g_ptr_array_unref(seen->data);
    g_free(seen->first);
    g_free(seen->number);
    g_free(seen->changes);
    g_free(seen);
}

static Sightings *sightings_new(const Form *form) {
    int count = form->known_count;
    Sightings *seen = g_new(Sightings, 1);
    *seen = (Sightings){count, g_new0(Known, count), g_new0(double, count), g_new0(bool, count),
                        .data = g_ptr_array_new_with_free_func((GDestroyNotify)array_unref)};
    int64_t held = 0;
    for (int k = 0; k < count; k++) {
        Known known = form->known[k];
        if (!known.array) {
            seen->number[k] = *known.numbers;
        } else if (held + known.array->size <= MAX_KEPT_MEMORY) {
            held += known.array->size;
            seen->first[k] = (Known){.numbers = known.numbers, .array = array_ref(known.array)};
        } else {
            seen->changes[k] = true;
        }
    }
    return seen;
}

// Whether a known that had never changed has now.
static bool note_changes(Sightings *seen, const Form *form) {
    bool any = false;
    for (int k = 0; k < seen->count; k++) {
        Known known = form->known[k];
        bool same =
            known.array == seen->first[k].array &&
            (known.array ? known.numbers == seen->first[k].numbers
                         : *known.numbers == seen->number[k] && signbit(*known.numbers) == signbit(seen->number[k]));
        if (!same && !seen->changes[k]) {
            any = seen->changes[k] = true;
            g_clear_pointer(&seen->first[k].array, array_unref);
        }
    }
    return any;
}

static void plan_derivative(Kept *kept, Form *form) {
    Sightings *seen = kept->notes;
    machine_clear(&kept->machine);
    g_ptr_array_set_size(seen->data, 0);
    Diag ignored;
    PlanRequest request = form_request(form, seen->changes);
    Plan *plan = plan_with_data(&ignored, form->graph, request, seen->data);
    int64_t held = 0;
    for (guint k = 0; k < seen->data->len; k++) {
        held += ((Array *)seen->data->pdata[k])->size;
    }
    seen->refused = !plan || held > 2 * MAX_KEPT_MEMORY;
    if (seen->refused) {
        plan_free(plan);
        g_ptr_array_set_size(seen->data, 0);
        return;
    }
    machine_init(&kept->machine, plan, (Iteration){}, 0);
    machine_set_data(&kept->machine, seen->data);
}

// False where the usual way must do it: the first time, and whenever something goes wrong, since that way reports it.
static bool evaluate_derivative_again(Graph *graph, int count, const NodeId *roots, Array **results) {
    static Kept derivatives[4][CACHE_WAYS];
    static FormCache cache = {G_N_ELEMENTS(derivatives), derivatives, .free_notes = sightings_free};
    g_auto(Form) form = form_of(graph, count, roots);
    if (!form.can_be_kept) {
        return false;
    }
    Kept *kept = form_cache_find(&cache, &form);
    Sightings *seen = kept->notes;
    if (!seen) {
        kept->notes = sightings_new(&form);
        return false;
    }
    if (!seen->refused && (note_changes(seen, &form) || !kept->machine.plan)) {
        plan_derivative(kept, &form);
    }
    Diag ignored;
    if (!kept->machine.plan || !run_form(&ignored, &kept->machine, &form, seen->changes, results)) {
        return false;
    }
    if (kept->machine.fault.op != OP_ADD) {
        drop_results(count, results);
    }
    return kept->machine.fault.op == OP_ADD;
}

static bool holds_nan(int count, Array *const *results) {
    for (int k = 0; k < count; k++) {
        for (int64_t i = 0; i < results[k]->size; i++) {
            if (isnan(results[k]->data[i])) {
                return true;
            }
        }
    }
    return false;
}

// A plan may be older than the text at hand, so the place comes from the graph, where only one node can be meant.
static bool report_fault(Diag *diag, const Graph *graph, int count, const NodeId *roots, Fault fault) {
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    const Node *culprit = nullptr;
    int suspects = 0;
    bool one_index = true;
    for (int at = 0; at < walk.count; at++) {
        const Node *node = graph_node(graph, walk.id[at]);
        if (node->op == fault.op) {
            culprit = node;
            suspects++;
            one_index &= node->arity == 2;
        }
    }
    Span span = suspects == 1 ? culprit->span : NO_SPAN;
    if (fault.op != OP_GATHER) {
        return matrix_fault_check(diag, span, fault.op, fault.matrix);
    }
    if (!one_index) {
        return FAIL(diag, span, "an index is out of range") ||
               MEND(diag, "each index must be a whole number from 1 to the size of its axis");
    }
    return FAIL(diag, span, "index %.15g is out of range", fault.index) ||
           MEND(diag, "it must be a whole number from 1 to %" G_GINT64_FORMAT, fault.extent);
}

static bool lower_and_evaluate(Diag *diag, Graph *graph, int count, const NodeId *roots, Array **results) {
    g_autofree NodeId *lowered = g_memdup2(roots, count * sizeof *roots);
    Fault fault = {};
    if (!lower_for_running(diag, graph, count, lowered) || !shares_distribute(diag, graph, count, lowered) ||
        !evaluate_lowered(diag, graph, count, lowered, results, &fault)) {
        return false;
    }
    if (fault.op != OP_ADD && holds_nan(count, results)) {
        drop_results(count, results);
        return report_fault(diag, graph, count, lowered, fault);
    }
    return true;
}

bool graph_evaluate(Diag *diag, Graph *graph, int count, const NodeId *roots, Array **results) {
    GraphMark mark = graph_mark(graph);
    bool has_derivative = false;
    for (int k = 0; k < count; k++) {
        has_derivative |= graph_node(graph, roots[k])->has_derivative;
    }
    bool done = (has_derivative && evaluate_derivative_again(graph, count, roots, results)) ||
                lower_and_evaluate(diag, graph, count, roots, results);
    for (int k = 0; done && k < count; k++) {
        results[k]->truth = graph_node(graph, roots[k])->truth;
    }
    graph_release(graph, mark);
    return done;
}
