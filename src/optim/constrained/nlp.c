#include "optim/constrained/nlp.h"

#include "graph/curvature.h"
#include "optim/constrained/formulas.h"
#include "optim/constrained/pattern.h"

// Up to here a Hessian is taken to be full without a look.
constexpr int FEW_UNKNOWNS = 12;
// Past these, a Hessian is used by products: its entries, the products that read it, and their arithmetic.
constexpr int64_t MOST_HESSIAN_ENTRIES = 6'000'000;
constexpr int FEW_PRODUCTS = 150;
constexpr double MOST_WORK_EACH_STEP = 3e8;
constexpr double MOST_WORK_ONCE = 1e10;
constexpr int SIZE_PROBES = 3;

static NodeId join_all(Graph *graph, const GArray *parts) {
    return graph_join(graph, 0, 1, (int)parts->len, (const NodeId *)parts->data);
}

// Builds the rows and the Lagrangian without its linear rows. Returns all that bends in it, side by side.
static NodeId build_rows(Nlp *nlp, NodeId weight, NodeId *sizes) {
    const Problem *problem = &nlp->plain;
    Graph *graph = problem->graph;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(NodeId));
    g_autoptr(GArray) sides = g_array_new(false, false, sizeof(NodeId));
    g_autoptr(GArray) bent = g_array_new(false, false, sizeof(NodeId));
    g_array_append_val(bent, problem->objective);
    NodeId lagrangian = graph_binary(graph, OP_MUL, weight, problem->objective);
    for (int k = 0, row = 0; k < problem->constraint_count; k++) {
        const Constraint *constraint = &problem->constraints[k];
        NodeId excess = flattened(graph, constraint_excess(graph, constraint));
        NodeId size = flattened(graph, graph_binary(graph, OP_ADD, graph_unary(graph, OP_ABS, constraint->left),
                                                    graph_unary(graph, OP_ABS, constraint->right)));
        int count = (int)graph_size(graph, excess);
        if (count == 0) {
            continue;
        }
        g_array_append_val(rows, excess);
        g_array_append_val(sides, size);
        bool is_straight = graph_bend(graph, excess).degree <= 1;
        if (!is_straight) {
            NodeId term = inner_product(graph, graph_slice(graph, nlp->y_node, 0, row, count), excess);
            lagrangian = graph_binary(graph, OP_ADD, lagrangian, term);
            g_array_append_val(bent, excess);
        }
        for (int end = row + count; row < end; row++) {
            nlp->form[row] = constraint->relation == OP_EQ ? ROW_EQUAL : ROW_BELOW;
            nlp->is_straight[row] = is_straight;
        }
    }
    nlp->is_linear = bent->len == 1;
    nlp->is_quadratic = nlp->is_linear && graph_bend(graph, problem->objective).degree <= 2;
    nlp->rows = nlp->m > 0 ? join_all(graph, rows) : NO_NODE;
    *sizes = nlp->m > 0 ? join_all(graph, sides) : NO_NODE;
    nlp->weighted.objective = lagrangian;
    return join_all(graph, bent);
}

static bool prepare_jacobian(Diag *diag, Nlp *nlp) {
    const Problem *problem = &nlp->weighted;
    Graph *graph = problem->graph;
    if (nlp->m == 0) {
        return sparse_init(diag, &nlp->jacobian, 0, 0);
    }
    if (!pattern_of_jacobian(diag, graph, problem->x, nlp->rows, &nlp->jacobian) ||
        !colouring_init(diag, &nlp->jacobian_colours, &nlp->jacobian, nlp->n, false)) {
        return false;
    }
    for (int i = 0; i < nlp->m; i++) {
        if (nlp->form[i] == ROW_BELOW && nlp->is_straight[i] && sparse_length(&nlp->jacobian, i) == 1) {
            nlp->form[i] = ROW_BOUND;
        }
    }
    NodeId backward = problem_gradient(problem, inner_product(graph, nlp->y_node, nlp->rows));
    NodeId forward = graph_derivative(graph, inner_product(graph, backward, nlp->v_node), nlp->y_node);
    return (nlp->jacobian_colours.long_count == 0 || (nlp->backward = evaluator_new(diag, problem, 1, &backward))) &&
           (nlp->jacobian_colours.count == 0 || (nlp->forward = evaluator_new(diag, problem, 1, &forward)));
}

static bool prepare_hessian(Diag *diag, Nlp *nlp, NodeId bent) {
    const Problem *problem = &nlp->plain;
    if (nlp->is_matrix_free) {
        return sparse_init_square(diag, &nlp->hessian, nlp->n, false);
    }
    if (nlp->n <= FEW_UNKNOWNS ? !sparse_init_square(diag, &nlp->hessian, nlp->n, true)
                               : !pattern_of_hessian(diag, problem->graph, problem->x, bent,
                                                     MOST_HESSIAN_ENTRIES + 100 * (int64_t)nlp->n, &nlp->hessian)) {
        return false;
    }
    if (nlp->hessian.start) {
        if (!colouring_init(diag, &nlp->hessian_colours, &nlp->hessian, nlp->n, true)) {
            return false;
        }
        int products = nlp->hessian_colours.count + nlp->hessian_colours.long_count;
        if (products <= FEW_PRODUCTS || products * objective_traits(nlp->lagrangian)->work <=
                                            (nlp->is_quadratic ? MOST_WORK_ONCE : MOST_WORK_EACH_STEP)) {
            return true;
        }
    }
    nlp->is_matrix_free = true;
    sparse_clear(&nlp->hessian);
    colouring_clear(&nlp->hessian_colours);
    return sparse_init_square(diag, &nlp->hessian, nlp->n, false);
}

static bool nlp_init(Diag *diag, Nlp *nlp) {
    int n = nlp->n, m = nlp->m;
    pool_take_each(diag, &nlp->pool, n, 4, (double **[]){&nlp->gradient, &nlp->unit, &nlp->v, &nlp->curved_at});
    pool_take_each(diag, &nlp->pool, m, 2, (double **[]){&nlp->row_unit, &nlp->y});
    pool_take_each(diag, &nlp->pool, MAX(n, m), 2, (double **[]){&nlp->seed, &nlp->product});
    if (nlp->pool.failed) {
        return false;
    }
    nlp->form = g_new0(Role, m + 1);
    nlp->role = g_new0(Role, m + 1);
    nlp->is_straight = g_new0(bool, m + 1);
    nlp->lower = g_new0(Bound, n + 1);
    nlp->upper = g_new0(Bound, n + 1);
    NodeId weight = inputs_add(&nlp->inputs, &nlp->weighted, SCALAR, &nlp->weight), sizes = NO_NODE;
    nlp->y_node = inputs_add(&nlp->inputs, &nlp->weighted, VECTOR(MAX(m, 1)), nlp->y);
    nlp->v_node = inputs_add(&nlp->inputs, &nlp->weighted, VECTOR(n), nlp->v);
    NodeId bent = build_rows(nlp, weight, &sizes);
    nlp->objective = objective_new(&nlp->plain);
    nlp->lagrangian = objective_new(&nlp->weighted);
    nlp->values = evaluator_new(diag, &nlp->plain, m > 0 ? 3 : 1, (NodeId[]){nlp->plain.objective, nlp->rows, sizes});
    NodeId violation = worst_breach(nlp->user);
    return nlp->values && (nlp->violation = evaluator_new(diag, nlp->user, 1, &violation)) &&
           (!nlp->lifted.start || (nlp->start = evaluator_new(diag, nlp->user, 1, &nlp->lifted.start))) &&
           prepare_jacobian(diag, nlp) && prepare_hessian(diag, nlp, bent);
}

Nlp *nlp_new(Diag *diag, const Problem *problem, bool wants_products) {
    Lifted lifted = kinks_lift(problem);
    int64_t rows = problem_constraint_size(&lifted.problem);
    Nlp *nlp = g_new(Nlp, 1);
    *nlp = (Nlp){
        .user = problem,
        .lifted = lifted,
        .n = (int)lifted.problem.size,
        .m = (int)rows,
        .is_matrix_free = wants_products,
        .plain = lifted.problem,
        .weighted = lifted.problem,
    };
    bool fits = rows + lifted.problem.size <= 200'000'000 ||
                FAIL(diag, NO_SPAN, "there are more than 200 million unknowns, constraints and kinks");
    if (!fits || !nlp_init(diag, nlp)) {
        g_clear_pointer(&nlp, nlp_free);
    }
    return nlp;
}

void nlp_free(Nlp *nlp) {
    if (!nlp) {
        return;
    }
    Evaluator *evaluators[] = {nlp->values, nlp->start, nlp->violation, nlp->forward, nlp->backward};
    for (size_t k = 0; k < G_N_ELEMENTS(evaluators); k++) {
        evaluator_free(evaluators[k]);
    }
    objective_free(nlp->objective);
    objective_free(nlp->lagrangian);
    colouring_clear(&nlp->jacobian_colours);
    colouring_clear(&nlp->hessian_colours);
    sparse_clear(&nlp->jacobian);
    sparse_clear(&nlp->hessian);
    lifted_clear(&nlp->lifted);
    inputs_clear(&nlp->inputs);
    void *lists[] = {nlp->form, nlp->role, nlp->is_straight, nlp->lower, nlp->upper};
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++) {
        g_free(lists[k]);
    }
    pool_clear(&nlp->pool);
    g_free(nlp);
}

Iterate iterate_take(Diag *diag, Pool *pool, const Nlp *nlp) {
    Iterate iterate = {.x = pool_take(diag, pool, nlp->n)};
    pool_take_each(diag, pool, nlp->m, 3, (double **[]){&iterate.y, &iterate.c, &iterate.sizes});
    return iterate;
}

void iterate_copy(const Nlp *nlp, const Iterate *from, Iterate *to) {
    vector_copy(nlp->n, from->x, to->x);
    vector_copy(nlp->m, from->y, to->y);
    vector_copy(nlp->m, from->c, to->c);
    vector_copy(nlp->m, from->sizes, to->sizes);
    to->f = from->f;
}

typedef struct {
    Nlp *nlp;
    const double *x;
} Linearised;

static void multiply_jacobian(void *context, bool transposed, const double *seed, double *product) {
    const Linearised *place = context;
    Nlp *nlp = place->nlp;
    vector_copy(transposed ? nlp->m : nlp->n, seed, transposed ? nlp->y : nlp->v);
    evaluator_run(transposed ? nlp->backward : nlp->forward, place->x, &product);
}

static void read_jacobian(Nlp *nlp, const double *x) {
    if (nlp->m == 0 || (nlp->is_linear && nlp->has_jacobian)) {
        return;
    }
    // A product by columns does not depend on these, but for a mask that passes over zeros.
    for (int i = 0; i < nlp->m; i++) {
        nlp->y[i] = 1;
    }
    colouring_read(&nlp->jacobian_colours, &nlp->jacobian, multiply_jacobian, &(Linearised){nlp, x}, nlp->seed,
                   nlp->product);
    nlp->has_jacobian = true;
}

static void read_bound(Nlp *nlp, int row, double at_zero) {
    int j = nlp_bounded(nlp, row);
    double coefficient = nlp_coefficient(nlp, row), at = -at_zero / coefficient + 0.0;
    if (coefficient == 0 || isnan(at) || at_zero == INFINITY) {
        nlp->role[row] = at_zero <= 0 ? ROW_IDLE : ROW_BELOW;
        return;
    }
    Bound *bound = coefficient > 0 ? &nlp->upper[j] : &nlp->lower[j];
    nlp->role[row] = ROW_IDLE;
    if (coefficient > 0 ? at < bound->at : at > bound->at) {
        *bound = (Bound){at, row};
    }
}

int nlp_begin(Nlp *nlp, Iterate *scratch) {
    nlp->has_jacobian = nlp->has_hessian = false;
    memcpy(nlp->role, nlp->form, nlp->m * sizeof(Role));
    for (int j = 0; j < nlp->n; j++) {
        nlp->lower[j] = (Bound){-INFINITY, -1};
        nlp->upper[j] = (Bound){INFINITY, -1};
    }
    // The other rows must not spoil a bound's coefficient, so it is read where they are most likely to be defined.
    read_jacobian(nlp, scratch->x);
    vector_zero(nlp->n, scratch->x);
    nlp_evaluate(nlp, scratch);
    for (int i = 0; i < nlp->m; i++) {
        if (nlp->form[i] == ROW_BOUND) {
            read_bound(nlp, i, scratch->c[i]);
        } else if (nlp->form[i] == ROW_BELOW && nlp->is_straight[i] && scratch->c[i] == -INFINITY) {
            nlp->role[i] = ROW_IDLE;
        }
    }
    for (int j = 0; j < nlp->n; j++) {
        Bound *lower = &nlp->lower[j], *upper = &nlp->upper[j];
        if (lower->at > upper->at + 4 * DBL_EPSILON * fabs(lower->at)) {
            return j;
        }
        upper->at = upper->at - lower->at < 4 * DBL_EPSILON * fabs(lower->at) ? lower->at : upper->at;
        for (int side = 0; side < 2 && !nlp_is_fixed(nlp, j); side++) {
            int row = side ? upper->row : lower->row;
            if (row >= 0) {
                nlp->role[row] = ROW_BOUND;
            }
        }
    }
    return -1;
}

void nlp_set_kinks(Nlp *nlp, double *x) {
    if (nlp->start) {
        evaluator_run(nlp->start, x, (double *[]){nlp->product});
        for (int64_t j = nlp->user->size; j < nlp->n; j++) {
            double value = nlp->product[j - nlp->user->size];
            x[j] = isfinite(value) ? value : 1;
        }
    }
}

void nlp_clip(const Nlp *nlp, double margin, double *x) {
    for (int j = 0; j < nlp->n; j++) {
        double low = nlp->lower[j].at, high = nlp->upper[j].at;
        double gap = margin > 0 ? margin * fmin(nlp->unit[j], high - low) : 0;
        x[j] = x[j] > high - gap ? high - gap : x[j];
        x[j] = x[j] < low + gap ? low + gap : x[j];
    }
}

bool nlp_evaluate(Nlp *nlp, Iterate *at) {
    nlp->evaluations++;
    evaluator_run(nlp->values, at->x, (double *[]){&at->f, at->c, at->sizes});
    for (int i = 0; i < nlp->m; i++) {
        at->c[i] = nlp->role[i] == ROW_IDLE ? 0 : at->c[i];
    }
    return isfinite(at->f) && vector_is_finite(nlp->m, at->c);
}

bool nlp_differentiate(Nlp *nlp, const double *x) {
    objective_gradient(nlp->objective, x, nlp->gradient);
    read_jacobian(nlp, x);
    return vector_is_finite(nlp->n, nlp->gradient) &&
           (nlp->is_linear || vector_is_finite(sparse_entries(&nlp->jacobian), nlp->jacobian.value));
}

static void multiply_hessian(void *context, bool, const double *seed, double *product) {
    Nlp *nlp = context;
    objective_hessian_product(nlp->lagrangian, nlp->curved_at, seed, product);
}

static void guess_row_sizes(Nlp *nlp) {
    double *sizes = nlp->hessian.value;
    vector_zero(nlp->n, sizes);
    for (int probe = 0; probe < SIZE_PROBES; probe++) {
        vector_random(nlp->n, probe, nlp->seed);
        for (int j = 0; j < nlp->n; j++) {
            nlp->seed[j] = copysign(nlp->unit[j], nlp->seed[j]);
        }
        multiply_hessian(nlp, false, nlp->seed, nlp->product);
        for (int j = 0; j < nlp->n; j++) {
            sizes[j] += fabs(nlp->product[j]) / nlp->unit[j] / SIZE_PROBES;
        }
    }
}

bool nlp_curve(Nlp *nlp, const double *x, double weight, const double *y) {
    if (nlp->is_quadratic && nlp->has_hessian && weight == nlp->weight) {
        return true;
    }
    nlp->weight = weight;
    vector_copy(nlp->n, x, nlp->curved_at);
    vector_copy(nlp->m, y, nlp->y);
    if (nlp->is_matrix_free) {
        guess_row_sizes(nlp);
    } else {
        colouring_read(&nlp->hessian_colours, &nlp->hessian, multiply_hessian, nlp, nlp->seed, nlp->product);
    }
    nlp->has_hessian = true;
    bool is_finite = true;
    for (int e = 0; e < sparse_entries(&nlp->hessian); e++) {
        is_finite &= isfinite(nlp->hessian.value[e]);
        nlp->hessian.value[e] = isfinite(nlp->hessian.value[e]) ? nlp->hessian.value[e] : 0;
    }
    return is_finite;
}

void nlp_hessian_times(Nlp *nlp, const double *v, double *product) {
    if (nlp->is_matrix_free) {
        multiply_hessian(nlp, false, v, product);
    } else {
        sparse_times(&nlp->hessian, v, product);
    }
}

void nlp_imbalance(const Nlp *nlp, const double *y, double *out) {
    vector_copy(nlp->n, nlp->gradient, out);
    sparse_add_transposed(&nlp->jacobian, y, out);
}

double nlp_violation(Nlp *nlp, const double *x) {
    double violation = NAN;
    evaluator_run(nlp->violation, x, (double *[]){&violation});
    return violation;
}

double nlp_noise(Nlp *nlp, const double *x) {
    return objective_noise(nlp->objective, x);
}

bool nlp_check(Diag *diag, const Nlp *nlp) {
    return objective_check(diag, nlp->objective) && objective_check(diag, nlp->lagrangian);
}

int64_t nlp_evaluations(const Nlp *nlp) {
    return nlp->evaluations + objective_evaluations(nlp->objective) + objective_evaluations(nlp->lagrangian);
}
