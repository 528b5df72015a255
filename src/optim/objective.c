#include "optim/objective.h"

#include "optim/vector.h"

typedef enum : uint8_t { VALUE, GRADIENT, PRODUCT, HESSIAN, NOISE, SLOPE_NOISE, SATURATION, QUANTITY_COUNT } Quantity;

// What an inner command's answer is good to, relative to its size.
constexpr double COMMAND_ACCURACY = 1e-10;

// With so few unknowns and so much work, a Hessian has a program of its own, which passes over the data once.
constexpr int64_t FUSED_UNKNOWNS = 8;
constexpr double FUSED_WORK = 1e6;

struct Objective {
    const Problem *problem;
    Evaluator *evaluators[QUANTITY_COUNT];
    NodeId direction_node; // an INPUT, made on first use
    double *direction;     // its numbers
    double *shifted, *behind;
    Pool pool;
    int64_t evaluations;
    Traits traits;
    bool has_traits;
    bool failed;
    Diag failure;
};

Objective *objective_new(const Problem *problem) {
    Objective *objective = g_new0(Objective, 1);
    objective->problem = problem;
    return objective;
}

void objective_free(Objective *objective) {
    if (objective) {
        for (int k = 0; k < QUANTITY_COUNT; k++) {
            evaluator_free(objective->evaluators[k]);
        }
        pool_clear(&objective->pool);
        g_free(objective);
    }
}

const Problem *objective_problem(const Objective *objective) {
    return objective->problem;
}

bool objective_check(Diag *diag, const Objective *objective) {
    if (objective->failed) {
        *diag = objective->failure;
    }
    return !objective->failed;
}

int64_t objective_evaluations(const Objective *objective) {
    return objective->evaluations;
}

const Traits *objective_traits(Objective *objective) {
    if (!objective->has_traits) {
        objective->traits = traits_of(objective->problem);
        objective->has_traits = true;
    }
    return &objective->traits;
}

static bool has_direction(Objective *objective) {
    const Problem *problem = objective->problem;
    if (!objective->direction_node) {
        objective->direction_node = graph_input(problem->graph, nullptr, VECTOR(problem->size));
        objective->direction = pool_take(&objective->failure, &objective->pool, problem->size);
        if (objective_traits(objective)->has_command) {
            objective->shifted = pool_take(&objective->failure, &objective->pool, problem->size);
            objective->behind = pool_take(&objective->failure, &objective->pool, problem->size);
        }
        objective->failed |= objective->pool.failed;
    }
    return !objective->failed;
}

static NodeId slope_node(const Objective *objective) {
    const Problem *problem = objective->problem;
    NodeId gradient = problem_gradient(problem, problem->objective);
    return graph_reduce_all(problem->graph, OP_SUM,
                            graph_binary(problem->graph, OP_MUL, gradient, objective->direction_node));
}

// Takes the part itself out of a join of numbers, so that the others need not be computed.
static NodeId element_of(Graph *graph, NodeId vector, int64_t i) {
    const Node *node = graph_node(graph, vector);
    bool is_part = node->op == OP_JOIN && node->arity == shape_size(node->shape) &&
                   graph_shape(graph, node->operand[i])->rank == 0;
    return is_part ? node->operand[i] : graph_pick(graph, vector, 0, i);
}

// The whole matrix as a vector, with each pair of unknowns worked out once.
static NodeId hessian_node(const Problem *problem) {
    Graph *graph = problem->graph;
    int64_t n = problem->size;
    NodeId elements[FUSED_UNKNOWNS * FUSED_UNKNOWNS];
    for (int64_t i = 0; i < n; i++) {
        NodeId slope = element_of(graph, problem_gradient(problem, problem->objective), i);
        NodeId row = problem_gradient(problem, slope);
        for (int64_t j = 0; j <= i; j++) {
            elements[i * n + j] = elements[j * n + i] = element_of(graph, row, j);
        }
    }
    return graph_join(graph, 0, 1, (int)(n * n), elements);
}

Evaluator *evaluator_new_with(Diag *diag, const Problem *problem, NodeId input, const double *numbers, int count,
                              const NodeId *nodes) {
    int known = problem->inputs.count;
    g_autofree NodeId *inputs = g_new(NodeId, known + 1);
    g_autofree const double **places = g_new(const double *, known + 1);
    for (int k = 0; k <= known; k++) {
        inputs[k] = k < known ? problem->inputs.nodes[k] : input;
        places[k] = k < known ? problem->inputs.numbers[k] : numbers;
    }
    Problem wider = *problem;
    wider.inputs = (Bindings){known + (input != NO_NODE), inputs, places};
    return evaluator_new(diag, &wider, count, nodes);
}

static Evaluator *compile(Objective *objective, Quantity quantity) {
    const Problem *problem = objective->problem;
    Diag *diag = &objective->failure;
    NodeId nodes[2] = {problem->objective};
    switch (quantity) {
    case GRADIENT: nodes[1] = problem_gradient(problem, problem->objective); break;
    case PRODUCT: nodes[0] = problem_gradient(problem, slope_node(objective)); break;
    case HESSIAN: nodes[0] = hessian_node(problem); break;
    case NOISE: nodes[0] = traits_noise(diag, problem, problem->objective); break;
    case SLOPE_NOISE: nodes[0] = traits_noise(diag, problem, slope_node(objective)); break;
    case SATURATION: nodes[0] = traits_saturation(problem); break;
    default: break;
    }
    NodeId direction = quantity == PRODUCT || quantity == SLOPE_NOISE ? objective->direction_node : NO_NODE;
    return nodes[0] ? evaluator_new_with(diag, problem, direction, objective->direction, nodes[1] ? 2 : 1, nodes)
                    : nullptr;
}

static void fill_nan(int64_t n, double *v) {
    for (int64_t i = 0; i < n; i++) {
        v[i] = NAN;
    }
}

static bool evaluate(Objective *objective, Quantity quantity, const double *x, double *const *results) {
    if (!objective->evaluators[quantity] && !objective->failed) {
        objective->evaluators[quantity] = compile(objective, quantity);
        objective->failed = !objective->evaluators[quantity];
    }
    if (!objective->failed) {
        objective->evaluations++;
        evaluator_run(objective->evaluators[quantity], x, results);
    }
    return !objective->failed;
}

static double evaluate_number(Objective *objective, Quantity quantity, const double *x) {
    double number = NAN;
    evaluate(objective, quantity, x, (double *[]){&number});
    return number;
}

double objective_value(Objective *objective, const double *x) {
    return evaluate_number(objective, VALUE, x);
}

double objective_gradient(Objective *objective, const double *x, double *gradient) {
    double value = NAN;
    if (!evaluate(objective, GRADIENT, x, (double *[]){&value, gradient})) {
        fill_nan(objective->problem->size, gradient);
    }
    return value;
}

// A step along `direction` that changes no unknown by more than a small part of its size.
static double difference_step(const Objective *objective, const double *x) {
    double most = 0;
    double typical = vector_largest(objective->problem->size, x, nullptr);
    for (int64_t i = 0; i < objective->problem->size; i++) {
        most = fmax(most, fabs(objective->direction[i]) / fmax(fabs(x[i]), typical > 1e-3 ? 0.01 * typical : 0.01));
    }
    return most > 0 ? 1e-4 / most : 1;
}

static void multiply_direction(Objective *objective, const double *x, double *product) {
    int64_t n = objective->problem->size;
    if (!objective_traits(objective)->has_command) {
        if (!evaluate(objective, PRODUCT, x, &product)) {
            fill_nan(n, product);
        }
        return;
    }
    double h = difference_step(objective, x);
    vector_along(n, x, h, objective->direction, objective->shifted);
    objective_gradient(objective, objective->shifted, product);
    vector_along(n, x, -h, objective->direction, objective->shifted);
    objective_gradient(objective, objective->shifted, objective->behind);
    vector_along(n, product, -1, objective->behind, product);
    vector_scale(n, 0.5 / h, product, product);
}

void objective_hessian_product(Objective *objective, const double *x, const double *v, double *product) {
    if (!has_direction(objective)) {
        fill_nan(objective->problem->size, product);
        return;
    }
    vector_copy(objective->problem->size, v, objective->direction);
    multiply_direction(objective, x, product);
}

void objective_hessian(Objective *objective, const double *x, double *hessian) {
    int64_t n = objective->problem->size;
    const Traits *traits = objective_traits(objective);
    bool is_fused = n <= FUSED_UNKNOWNS && traits->work > FUSED_WORK && !traits->has_command;
    if (is_fused ? !evaluate(objective, HESSIAN, x, &hessian) : !has_direction(objective)) {
        fill_nan(n * n, hessian);
        return;
    }
    for (int64_t i = 0; i < n && !is_fused; i++) {
        vector_zero(n, objective->direction);
        objective->direction[i] = 1;
        multiply_direction(objective, x, hessian + i * n);
        for (int64_t j = 0; j < i; j++) {
            hessian[i * n + j] = hessian[j * n + i] = hessian[i * n + j] / 2 + hessian[j * n + i] / 2;
        }
    }
}

double objective_noise(Objective *objective, const double *x) {
    if (objective_traits(objective)->has_command) {
        return COMMAND_ACCURACY * fabs(objective_value(objective, x));
    }
    return evaluate_number(objective, NOISE, x);
}

double objective_slope_noise(Objective *objective, const double *x, const double *v) {
    int64_t n = objective->problem->size;
    if (!has_direction(objective)) {
        return NAN;
    }
    vector_copy(n, v, objective->direction);
    if (!objective_traits(objective)->has_command) {
        return evaluate_number(objective, SLOPE_NOISE, x);
    }
    // The value's error, spread over the distance that differences are taken on.
    return 1e-4 * objective_noise(objective, x) / difference_step(objective, x);
}

bool objective_is_saturated(Objective *objective, const double *x) {
    return objective_traits(objective)->saturates && evaluate_number(objective, SATURATION, x) == 1;
}
