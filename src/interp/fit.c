// `fit Y ~ MODEL`. Beside its statistics, the result has private fields for `plot`: `inputs` (a table of the columns
// that the model reads), `observed`, `sigma` (where it was given), `predict`, and the texts `response` and `model`.
#include "base/cluster.h"
#include "base/number.h"
#include "graph/walk.h"
#include "interp/commands.h"
#include "interp/estimates.h"
#include "interp/eval.h"
#include "interp/function.h"
#include "interp/predict.h"
#include "ops/special.h"
#include "optim/fit/solve.h"
#include "print/show.h"

#include <inttypes.h>
#include <math.h>

enum { OBSERVED, MODEL, SIGMA, EXPRESSION_COUNT };

typedef struct {
    const Ast *expression[EXPRESSION_COUNT]; // SIGMA may be null
    const Ast *loss_source;
    Value loss;
    Fit fit;
    NodeId node[EXPRESSION_COUNT]; // on all the data
} Fitting;

static void fitting_clear(Fitting *fitting) {
    value_clear(&fitting->loss);
    fit_clear(&fitting->fit);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fitting, fitting_clear)

// The nodes of the expressions, where their shapes agree.
static bool nodes_of(Interp *in, const Fitting *fitting, const Value *values, NodeId node[EXPRESSION_COUNT]) {
    node[SIGMA] = NO_NODE;
    for (int k = 0; k < EXPRESSION_COUNT && fitting->expression[k]; k++) {
        const Ast *ast = fitting->expression[k];
        Span outer = in->span;
        in->span = ast->span;
        bool fine = as_node(in, values[k], &node[k]);
        in->span = outer;
        if (!fine) {
            return false;
        }
        // A misspelt column is a single unknown, which check_measured names.
        if (k == MODEL && graph_node(in->graph, node[OBSERVED])->open &&
            graph_shape(in->graph, node[OBSERVED])->rank == 0) {
            node[OBSERVED] = graph_broadcast(in->graph, node[OBSERVED], *graph_shape(in->graph, node[MODEL]));
        }
        const Shape *shape = graph_shape(in->graph, node[k]), *observed = graph_shape(in->graph, node[OBSERVED]);
        Shape both = SCALAR;
        if (!shape_broadcast(shape, observed, &both) || !shape_equal(&both, observed) ||
            (shape->rank == 1 && shape_is_square(observed))) {
            return FAIL(in->diag, ast->span, "%s is %s, but `%.*s` is %s", k == MODEL ? "the model" : "sigma",
                        shape_describe(shape).text, SPAN_TEXT(fitting->expression[OBSERVED]->span),
                        shape_describe(observed).text) ||
                   MEND(in->diag, "it needs one number for each that is observed");
        }
    }
    return true;
}

static NodeId weigh(Graph *graph, NodeId value, NodeId sigma) {
    return sigma ? graph_binary(graph, OP_DIV, value, sigma) : value;
}

static NodeId residuals_of(Graph *graph, const NodeId node[EXPRESSION_COUNT]) {
    NodeId gaps = weigh(graph, graph_binary(graph, OP_SUB, node[MODEL], node[OBSERVED]), node[SIGMA]);
    return graph_shape(graph, gaps)->rank ? gaps : graph_reshape(graph, gaps, VECTOR(1));
}

static NodeId as_vector(Graph *graph, NodeId node) {
    return graph_reshape(graph, node, VECTOR(graph_size(graph, node)));
}

// A loss that gives a number for each row is added up.
static bool apply_loss(Interp *in, const Fitting *fitting, NodeId model, NodeId observed, NodeId *out) {
    Value arguments[] = {value_node(graph_broadcast(in->graph, model, *graph_shape(in->graph, observed))),
                         value_node(observed)};
    g_auto(Value) loss = NO_VALUE;
    Span outer = in->span;
    in->span = fitting->loss_source->span;
    in->tracing++;
    bool fine = function_call(in, fitting->loss, 2, arguments, &loss) && as_node(in, loss, out);
    in->tracing--;
    in->span = outer;
    if (fine && graph_shape(in->graph, *out)->rank) {
        *out = graph_reduce_all(in->graph, OP_SUM, *out);
    }
    return fine;
}

static bool build(Interp *in, void *context, const Value *values, Problem *problem) {
    const Fitting *fitting = context;
    Graph *graph = in->graph;
    NodeId node[EXPRESSION_COUNT];
    if (!nodes_of(in, fitting, values, node)) {
        return false;
    }
    if (fitting->loss.kind) {
        return apply_loss(in, fitting, weigh(graph, node[MODEL], node[SIGMA]),
                          weigh(graph, node[OBSERVED], node[SIGMA]), &problem->objective);
    }
    problem->residuals = as_vector(graph, residuals_of(graph, node));
    problem->objective = graph_sum_of_squares(graph, problem->residuals);
    return true;
}

// Adds to the mend the column that one of these unknowns may have been meant for, or else a list of the columns.
static bool point_to_columns(Interp *in, const Job *job, int count, const NodeId *leaves) {
    constexpr int MOST_LISTED = 12;
    const Record *table = job->data.record;
    if (!job->data.kind) {
        return MEND(in->diag, "name the table that has the columns, as in `over d` or `over \"data.csv\"`");
    }
    for (int leaf = 0; leaf < count; leaf++) {
        Suggestion suggestion = {.typed = graph_node(in->graph, leaves[leaf])->name};
        for (int k = 0; k < table->count; k++) {
            suggestion_offer(&suggestion, field_plain_name(table->field[k].name));
        }
        if (suggestion.best &&
            (strlen(suggestion.typed) > 1 || g_ascii_strcasecmp(suggestion.typed, suggestion.best) == 0)) {
            return MEND(in->diag, "did you mean `%s` for `%s`?", suggestion.best, suggestion.typed);
        }
    }
    for (int k = 0; k < table->count && k <= MOST_LISTED; k++) {
        diag_mend(in->diag, "%s%s%s", in->diag->mend, k ? ", " : "; the columns are ",
                  k < MOST_LISTED ? field_plain_name(table->field[k].name) : "...");
    }
    return false;
}

static bool refuse_unknown(Interp *in, const Job *job, const Ast *ast, NodeId leaf, bool is_sigma) {
    return FAIL(in->diag, ast->span, "`%s` is not a column and has no value, but %s must follow from the data",
                graph_node(in->graph, leaf)->name, is_sigma ? "sigma" : "the left side of `~`") ||
           MEND(in->diag,
                is_sigma ? "to estimate the errors too, minimize a likelihood" : "parameters belong on the right") ||
           point_to_columns(in, job, 1, &leaf);
}

// One number is a model for a mean. With more parameters than that, a column's name must be wrong.
static bool check_model_varies(Interp *in, const Fitting *fitting, const Job *job) {
    return graph_shape(in->graph, fitting->node[MODEL])->rank > 0 || job->problem.size == 1 || job->trace.has_start ||
           FAIL(in->diag, fitting->expression[MODEL]->span,
                "the model reads no column, so it is the same in every row") ||
           MEND(in->diag, "every name in it that has no value is a parameter") ||
           point_to_columns(in, job, job->trace.leaf_count, job->trace.leaves);
}

static bool evaluate_number(Interp *in, NodeId node, double *out) {
    return as_number(in, value_node(node), "a statistic of the fit", out);
}

// Y and sigma must be free of the parameters and finite, and sigma positive.
static bool check_measured(Interp *in, const Job *job, const Ast *ast, NodeId node, bool is_sigma) {
    Graph *graph = in->graph;
    for (int k = 0; graph_node(graph, node)->open && k < job->trace.leaf_count; k++) {
        if (graph_depends_on(graph, node, job->trace.leaves[k])) {
            return refuse_unknown(in, job, ast, job->trace.leaves[k], is_sigma);
        }
    }
    double floor = is_sigma ? 0 : -INFINITY, good = 0;
    NodeId is_good = graph_binary(graph, OP_AND, graph_binary(graph, OP_GT, node, graph_number(graph, floor)),
                                  graph_binary(graph, OP_LT, node, graph_number(graph, INFINITY)));
    if (!evaluate_number(in, graph_reduce_all(graph, OP_SUM, as_vector(graph, is_good)), &good)) {
        return false;
    }
    g_auto(Value) value = value_node(as_vector(graph, node));
    if (good == (double)graph_size(graph, node)) {
        return true;
    }
    if (!settle(in, &value)) {
        return false;
    }
    int64_t i = 0, rows = graph_shape(graph, node)->rank ? graph_shape(graph, node)->dim[0] : 1;
    while (i + 1 < value.array->size && value.array->data[i] > floor && value.array->data[i] < INFINITY) {
        i++;
    }
    return FAIL(in->diag, ast->span, "%s, but `%.*s` is %s in row %" PRId64 "%s",
                is_sigma ? "sigma must be positive" : "what is fitted must be finite", SPAN_TEXT(ast->span),
                number_exact(value.array->data[i]).text, i / (value.array->size / rows) + 1,
                job->left_out ? " of those that miss no cell" : "") ||
           MEND(in->diag,
                "correct that row, or leave it out: `over d[CONDITION]` keeps the rows that meet a condition");
}

static bool check_rows(Interp *in, const Fitting *fitting, const Job *job, const NodeId node[EXPRESSION_COUNT]) {
    if (graph_size(in->graph, node[OBSERVED]) == 0) {
        return FAIL(in->diag, job->ast->mark, "there is no row to fit%s",
                    job->left_out ? ": every one misses a cell" : "");
    }
    int count = fitting->expression[SIGMA] ? 3 : 2;
    NodeId coupling = job->left_out ? graph_couples_rows(in->graph, count, node, value_rows(job->data)) : NO_NODE;
    if (!coupling) {
        return true;
    }
    Span span = graph_node(in->graph, coupling)->span;
    return FAIL(in->diag, span.source && !span.source->is_library ? span : job->ast->mark,
                "this ties each row to other rows, so the %" PRId64 " that miss a cell cannot simply be left out",
                job->left_out) ||
           MEND(in->diag,
                "fill the cells in, or write `over dropna(d)` if the remaining rows may be taken as neighbours");
}

// Checks the traced command, once. Steps on batches do not go through `solve`, so `finish` may come first.
static bool prepare(Interp *in, Fitting *fitting, const Job *job) {
    NodeId *node = fitting->node;
    if (fitting->fit.residuals) {
        return true;
    }
    if (!nodes_of(in, fitting, job->trace.values.list->item, node) || !check_rows(in, fitting, job, node) ||
        !check_measured(in, job, fitting->expression[OBSERVED], node[OBSERVED], false) ||
        !check_model_varies(in, fitting, job) ||
        (node[SIGMA] && !check_measured(in, job, fitting->expression[SIGMA], node[SIGMA], true))) {
        return false;
    }
    if (job->left_out) {
        g_autofree char *note = g_strdup_printf("left out %" PRId64 " %s a cell", job->left_out,
                                                job->left_out == 1 ? "row that misses" : "rows that miss");
        in->output->note(in->output, note);
    }
    NodeId residuals = residuals_of(in->graph, node), flat = job->problem.residuals;
    fitting->fit.model = (Model){&job->problem, job->trace.leaf_count, job->trace.leaves, residuals};
    fitting->fit.residuals = flat ? flat : job_flatten(job, as_vector(in->graph, residuals));
    return true;
}

static bool solve(Interp *in, void *context, const Job *job, const Problem *problem, const RunOptions *options,
                  Outcome *outcome) {
    Fitting *fitting = context;
    if (!prepare(in, fitting, job)) {
        return false;
    }
    fitting->fit.model.problem = problem;
    bool fine = fit_solve(in->diag, &fitting->fit, options, outcome);
    fitting->fit.model.problem = &job->problem;
    return fine;
}

static NodeId mean_of(Graph *graph, NodeId node) {
    return graph_binary(graph, OP_DIV, graph_reduce_all(graph, OP_SUM, node),
                        graph_number(graph, graph_size(graph, node)));
}

// The sum of squares that the best constant leaves.
static bool total_squares(Interp *in, const NodeId node[EXPRESSION_COUNT], double *out) {
    Graph *graph = in->graph;
    NodeId centre = mean_of(graph, node[OBSERVED]);
    if (node[SIGMA]) {
        NodeId sigma = graph_broadcast(graph, node[SIGMA], *graph_shape(graph, node[OBSERVED]));
        NodeId weight = graph_binary(graph, OP_POW, sigma, graph_number(graph, -2));
        centre = graph_binary(graph, OP_DIV, mean_of(graph, graph_binary(graph, OP_MUL, weight, node[OBSERVED])),
                              mean_of(graph, weight));
    }
    NodeId gaps = weigh(graph, graph_binary(graph, OP_SUB, node[OBSERVED], centre), node[SIGMA]);
    return evaluate_number(in, graph_sum_of_squares(graph, gaps), out);
}

// The loss of these residuals, and its slope in each.
static bool loss_slopes(Interp *in, const Fitting *fitting, NodeId residuals, NodeId *loss, NodeId *slopes) {
    NodeId variable = graph_variable(in->graph, nullptr, residuals);
    if (!apply_loss(in, fitting, variable, graph_fill(in->graph, 0, *graph_shape(in->graph, residuals)), loss)) {
        return false;
    }
    *slopes = graph_derivative(in->graph, *loss, variable);
    return true;
}

static int compare_sizes(const void *a, const void *b) {
    double first = fabs(*(const double *)a), second = fabs(*(const double *)b);
    return (first > second) - (first < second);
}

// Huber's variance for an estimate that minimises a loss of the residuals: mean(ψ²)/mean(ψ')², with ψ the loss's slope.
// ψ' is a difference over a window, since for `mae` it lies all at 0. For any other kind of loss there is none: nan.
static bool robust_variance(Interp *in, const Fitting *fitting, const Outcome *outcome, double dof, double *out) {
    Graph *graph = in->graph;
    const Model *model = &fitting->fit.model;
    g_autoptr(Array) gaps = array_new(in->diag, *graph_shape(graph, model->residuals));
    g_autoptr(Evaluator) evaluator =
        gaps ? evaluator_new(in->diag, model->problem, 1, &fitting->fit.residuals) : nullptr;
    if (!evaluator) {
        return false;
    }
    evaluator_run(evaluator, outcome->x, &gaps->data);
    g_autofree double *sorted = g_memdup2(gaps->data, gaps->size * sizeof *sorted);
    qsort(sorted, gaps->size, sizeof *sorted, compare_sizes);
    // As many residuals as parameters may be 0 by construction, and say nothing of the scatter.
    double scatter = 1.4826 * fabs(sorted[gaps->size - 1 - (int64_t)(MAX(dof, 1) - 1) / 2]);
    double window = 2 * scatter / cbrt(gaps->size), value = NAN, squares = NAN, rise = NAN;
    NodeId at = graph_data(graph, nullptr, gaps), shift = graph_number(graph, window), loss = NO_NODE, slope[3];
    if (!loss_slopes(in, fitting, graph_binary(graph, OP_SUB, at, shift), &loss, &slope[0]) ||
        !loss_slopes(in, fitting, graph_binary(graph, OP_ADD, at, shift), &loss, &slope[2]) ||
        !loss_slopes(in, fitting, at, &loss, &slope[1]) || !evaluate_number(in, loss, &value) ||
        !evaluate_number(in, mean_of(graph, graph_binary(graph, OP_MUL, slope[1], slope[1])), &squares) ||
        !evaluate_number(in, mean_of(graph, graph_binary(graph, OP_SUB, slope[2], slope[0])), &rise)) {
        return false;
    }
    bool is_of_residuals = fabs(value - outcome->value) <= 1e-6 * fabs(value);
    *out = is_of_residuals ? squares * gaps->size / dof * pow(2 * window / rise, 2) : NAN;
    return true;
}

static void set_private(Record *result, const char *name, Value value) {
    record_set(result, name, value)->visibility = FIELD_PRIVATE;
}

static Value source_text(const Ast *ast) {
    return value_text_of_length(ast->span.source->text + ast->span.start, ast->span.end - ast->span.start);
}

static bool keep_measured(Interp *in, Record *result, const char *name, NodeId node) {
    // Under `mpiexec`, no process is to hold all the rows.
    Value numbers = cluster_size() == 1 ? value_node(node) : value_number(NAN);
    bool fine = settle(in, &numbers);
    set_private(result, name, numbers);
    return fine;
}

static bool add_private_fields(Interp *in, const Fitting *fitting, const Job *job, Record *result) {
    Value inputs = NO_VALUE;
    int64_t rows = graph_shape(in->graph, fitting->fit.model.residuals)->dim[0];
    set_private(result, "predict",
                predictor_new(in, job, fitting->expression[MODEL], record_get(result, "at"), rows, &inputs));
    set_private(result, "inputs", inputs);
    set_private(result, "response", source_text(fitting->expression[OBSERVED]));
    set_private(result, "model", source_text(fitting->expression[MODEL]));
    if (fitting->loss.kind) {
        set_private(result, "loss", source_text(fitting->loss_source));
    }
    return keep_measured(in, result, "observed", fitting->node[OBSERVED]) &&
           (!fitting->node[SIGMA] || keep_measured(in, result, "sigma", fitting->node[SIGMA]));
}

// `dof` is what the rows leave over.
static bool add_estimates(Interp *in, Fitting *fitting, const Job *job, const Outcome *outcome, double dof,
                          Record *result) {
    const Fit *fit = &fitting->fit;
    double variance = fitting->node[SIGMA] ? 1 : INFINITY, quantile = INFINITY;
    if (dof > 0) {
        variance = fitting->node[SIGMA] ? 1 : fit->sum / dof;
        if (!special_student_quantile(in->diag, 0.975, dof, &quantile) ||
            (fitting->loss.kind && !robust_variance(in, fitting, outcome, dof, &variance))) {
            return false;
        }
    } else if (!fitting->node[SIGMA] && fit->covariance.rank == job->problem.size) {
        Diag warning;
        diag_set(&warning, job->ast->mark,
                 "with as many parameters as rows, nothing is left to estimate their errors from");
        diag_mend(&warning, "add rows, or give the errors of the measurements with `using sigma = ...`");
        in->output->warn(in->output, &warning);
    }
    return estimates_add(in, job, outcome, fit->covariance.matrix, variance, quantile, result);
}

static bool finish(Interp *in, void *context, const Job *job, const Outcome *outcome, Record *result) {
    // A network's weights have no meaning one by one, and their covariance would cost more than the fit.
    constexpr int64_t MOST_MEASURED = 500;
    Fitting *fitting = context;
    Fit *fit = &fitting->fit;
    double total = NAN, rss = outcome->value;
    if (!prepare(in, fitting, job) || !total_squares(in, fitting->node, &total)) {
        return false;
    }
    double dof = (double)graph_size(in->graph, fit->residuals);
    if (job->problem.size <= MOST_MEASURED && outcome->status != STATUS_INTERRUPTED) {
        if (!fit_measure(in->diag, fit, outcome->x) ||
            !add_estimates(in, fitting, job, outcome, dof - (double)fit->covariance.rank, result)) {
            return false;
        }
        dof -= (double)fit->covariance.rank;
    } else {
        dof -= (double)job->problem.size;
    }
    if (fitting->loss.kind) {
        NodeId squares = graph_sum_of_squares(in->graph, fit->residuals);
        g_autoptr(Evaluator) evaluator = evaluator_new(in->diag, &job->problem, 1, &squares);
        if (!evaluator) {
            return false;
        }
        evaluator_run(evaluator, outcome->x, (double *[]){&rss});
    }
    record_set(result, "rss", value_number(rss));
    record_set(result, "dof", value_number(dof));
    record_set(result, "r2", value_number(total > 0 ? 1 - rss / total : NAN));
    return add_private_fields(in, fitting, job, result);
}

static void describe_field(GString *out, const Record *result, const char *label, const char *name,
                           const Style *style) {
    g_string_append_printf(out, "%s = ", label);
    show_value_inline(out, record_get(result, name), style);
}

static void describe(GString *out, const Record *result, const Style *style) {
    estimates_describe(out, result, style);
    if (record_find(result, NAME("loss"))) {
        describe_field(out, result, "loss", "value", style);
        g_string_append(out, "    ");
    }
    describe_field(out, result, record_find(result, NAME("sigma")) ? "rss (χ²)" : "rss", "rss", style);
    describe_field(out, result, "    dof", "dof", style);
    describe_field(out, result, "    r2", "r2", style);
    g_string_append_c(out, '\n');
    result_describe_ending(out, result, style);
}

bool command_fit(Interp *in, const Ast *ast, Value *out) {
    static const RecordKind fit_kind = {.name = "fit", .describe = describe, .short_for = "at"};
    const Ast *subject = ast->child[0];
    g_auto(Fitting) fitting = {.expression = {subject->child[0], subject->child[1], job_option(ast, "sigma")},
                               .loss_source = job_option(ast, "loss")};
    if (fitting.loss_source && !eval(in, fitting.loss_source, &fitting.loss)) {
        return false;
    }
    if (fitting.loss_source && fitting.loss.kind != VALUE_FUNCTION) {
        return FAIL(in->diag, fitting.loss_source->span,
                    "`loss` is a function of the model and the measurements, but this is %s",
                    value_describe(fitting.loss).text) ||
               MEND(in->diag, "write loss = mae, or loss = (p, y) -> huber(p, y, 0.5)");
    }
    Goal goal = {
        .count = fitting.expression[SIGMA] ? 3 : 2,
        .expressions = fitting.expression,
        .options = (const char *const[]){"sigma", "loss", nullptr},
        .leaves_out_missing = true,
        .kind = &fit_kind,
        .context = &fitting,
        .build = build,
        .solve = solve,
        .finish = finish,
    };
    return job_run(in, ast, &goal, out);
}
