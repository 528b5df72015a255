// Built-in functions that make arrays, random ones too.
#include "interp/function.h"

#include "graph/template.h"
#include "interp/axes.h"
#include "interp/operate.h"

// A draw's number holds its step above its count within the step.
constexpr double DRAWS_PER_STEP = 0x1p20;

static bool builtin_fill(Interp *in, Arguments arguments, Value *out) {
    Shape shape;
    return as_shape(in, arguments.value[0], &shape) &&
           node_result(in, graph_fill(in->graph, arguments.callee->builtin->variant, shape), out);
}

static bool builtin_eye(Interp *in, Arguments arguments, Value *out) {
    int64_t n;
    return as_count(in, arguments.value[0], "a size", &n) && shape_check_size(in->diag, &MATRIX(n, n)) &&
           node_result(in, graph_eye(in->graph, n), out);
}

// Each element is a function of the seed, the draw's number and its own position alone.
static NodeId draw_uniform(Interp *in, Shape shape) {
    Graph *graph = in->graph;
    int64_t size = shape_size(&shape);
    Holes holes = {
        .HOLE('d') = graph_number(graph, (double)in->draws++),
        .HOLE('t') = in->steps.step,
        .HOLE('k') = graph_number(graph, DRAWS_PER_STEP),
        .HOLE('p') = graph_reshape(graph, graph_range(graph, 0, size), shape),
        .HOLE('c') = in->draw_position,
        .HOLE('n') = graph_number(graph, (double)size),
    };
    in->steps.consulted = true;
    NodeId draw = template_build(graph, in->steps.step ? "d + (t + 1)*k" : "d", &holes, graph_elementwise);
    NodeId position = template_build(graph, in->draw_position ? "p + c*n" : "p", &holes, graph_elementwise);
    return graph_elementwise(graph, OP_UNIFORM, graph_number(graph, (double)in->seed), draw, position);
}

static bool builtin_rand(Interp *in, Arguments arguments, Value *out) {
    Shape shape;
    return as_shape(in, arguments.value[0], &shape) && node_result(in, draw_uniform(in, shape), out);
}

static bool builtin_randn(Interp *in, Arguments arguments, Value *out) {
    Shape shape;
    if (!as_shape(in, arguments.value[0], &shape)) {
        return false;
    }
    // Box and Muller's transform.
    Holes holes = {.HOLE('u') = draw_uniform(in, shape)};
    holes.HOLE('v') = draw_uniform(in, shape);
    return node_result(in, template_build(in->graph, "sqrt(-2*log(u))*cos(2*pi*v)", &holes, graph_elementwise), out);
}

static bool builtin_seed(Interp *in, Arguments arguments, Value *out) {
    int64_t seed;
    if (!check_one_at_a_time(in) || !as_count(in, arguments.value[0], "the seed", &seed)) {
        return false;
    }
    in->seed = seed;
    in->draws = 0;
    *out = NO_VALUE;
    return true;
}

const Builtin make_builtins[] = {
    {"zeros", "sizes...", builtin_fill, .help = "An array of zeros, with a size for each axis.",
     .example = "zeros(2, 3)"},
    {"ones", "sizes...", builtin_fill, .variant = 1, .help = "An array of ones, with a size for each axis.",
     .example = "ones(3)"},
    {"eye", "n", builtin_eye, .help = "The identity matrix.", .example = "eye(3)"},
    {"rand", "sizes...", builtin_rand, .help = "Random numbers, uniform between 0 and 1; with no size, one number.",
     .example = "rand(2, 2)"},
    {"randn", "sizes...", builtin_randn, .help = "Random numbers from the standard normal distribution.",
     .example = "randn(3)"},
    {"seed", "n", builtin_seed, .help = "Starts the random numbers anew. The same seed gives the same numbers.",
     .example = "seed(7)\nrand()"},
    {},
};
