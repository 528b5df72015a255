// Past the second-derivative test: the function's values very close to a point, in enough precision to order them.
#include "calculus/survey.h"

#include "ops/dense.h"

#include <math.h>
#include <string.h>

constexpr int PROBE_BITS = 2048;
constexpr int SPOILT_BITS = 150;
constexpr int CORRECTIONS = 5;
constexpr int RANDOM_DIRECTIONS = 48;
constexpr int SEARCH_STEPS = 160;
constexpr double PROBE_WORK = 2e6;

typedef struct {
    const Survey *survey;
    int64_t n, flat;
    const double *directions, *curvatures;
    Oracle *oracle;
    // The move along flat directions, and the correction along the others, there and at the centre. They are kept apart
    // because their sum in float64 would lose the correction.
    NodeId inputs[3];
    double *offsets[3];
    NodeId change, sign, gradient, value;
    double radius;
    double doubt; // log2 of what the corrections leave unsettled
} Probe;

enum : uint8_t { MOVE, CORRECTION, CENTRE };

static bool run(Probe *probe) {
    Diag *diag = probe->survey->subject->diag;
    return oracle_bind(diag, probe->oracle, (Bindings){3, probe->inputs, (const double *const *)probe->offsets}) &&
           oracle_run(diag, probe->oracle);
}

// Follows the valley, so that a curved one such as that of (y - x^2)*(y - 2x^2) hides nothing.
static bool correct(Probe *probe, double *doubt) {
    int64_t n = probe->n;
    double *correction = probe->offsets[CORRECTION];
    g_autofree double *gradient = g_new(double, n);
    memset(correction, 0, n * sizeof *correction);
    *doubt = -INFINITY;
    for (int round = 0; probe->flat < n && round < CORRECTIONS; round++) {
        if (!run(probe)) {
            return false;
        }
        oracle_read(probe->oracle, probe->gradient, gradient);
        double unsettled = 0;
        for (int64_t i = probe->flat; i < n; i++) {
            const double *direction = probe->directions + i * n;
            double step = dense_dot(n, direction, gradient) / probe->curvatures[i];
            for (int64_t j = 0; j < n; j++) {
                correction[j] -= step * direction[j];
            }
            unsettled += fabs(probe->curvatures[i]) * (step * step + 1e-30 * dense_dot(n, correction, correction));
        }
        *doubt = log2(100 * unsettled);
    }
    return run(probe);
}

// A number that orders the changes of value towards `heading`, a vector over the flat directions: 0 for none, and nan
// outside the domain. The changes themselves may be too small for float64.
static bool try_heading(Probe *probe, const double *heading, double *rank) {
    double length = sqrt(dense_dot(probe->flat, heading, heading));
    *rank = 0;
    for (int further = 0; *rank == 0 && further < 2; further++) {
        double radius = probe->radius * (further ? 1e4 : 1);
        for (int64_t j = 0; j < probe->n; j++) {
            probe->offsets[MOVE][j] = 0;
            for (int64_t i = 0; i < probe->flat; i++) {
                probe->offsets[MOVE][j] += radius * heading[i] / length * probe->directions[i * probe->n + j];
            }
        }
        double doubt;
        if (!correct(probe, &doubt)) {
            return false;
        }
        int trusted = probe->oracle->arithmetic->fell_back ? 40 : PROBE_BITS - SPOILT_BITS;
        double noise = fmax(fmax(doubt, probe->doubt), fmax(oracle_size(probe->oracle, probe->value, 0), 0) - trusted);
        double size = oracle_size(probe->oracle, probe->change, 0);
        *rank = size <= noise ? 0 : oracle_number(probe->oracle, probe->sign, 0) * (size + 2 * PROBE_BITS);
    }
    return true;
}

static void note(Relief *relief, double rank) {
    relief->rises = relief->rises || rank > 0;
    relief->falls = relief->falls || rank < 0;
    relief->level = relief->level || rank == 0;
}

// Turns the heading towards a change of the other sign, which may lie in a very narrow wedge.
static bool seek_other_sign(Probe *probe, double *best, double least, int steps, Relief *relief) {
    g_autofree double *heading = g_new(double, probe->flat);
    double turn = 0.3;
    for (int step = 0; step < steps && least != 0 && !(relief->rises && relief->falls); step++) {
        for (int64_t i = 0; i < probe->flat; i++) {
            heading[i] = best[i] + (step % 2 ? -turn : turn) * scattered(step / 2, i);
        }
        double rank;
        if (!try_heading(probe, heading, &rank)) {
            return false;
        }
        note(relief, rank);
        bool better = fabs(rank) < least;
        turn *= better ? 1.3 : 0.75;
        if (better) {
            least = fabs(rank);
            memcpy(best, heading, probe->flat * sizeof *best);
        }
    }
    return true;
}

static bool look_around(Probe *probe, Relief *relief) {
    int64_t flat = probe->flat;
    double affordable = PROBE_WORK / oracle_work(probe->oracle) / (flat < probe->n ? CORRECTIONS + 1 : 1);
    int64_t count = flat == 1 ? 1 : (int64_t)CLAMP(affordable / 4, 2, (double)flat + RANDOM_DIRECTIONS);
    g_autofree double *heading = g_new(double, flat), *best = g_new0(double, flat);
    double least = INFINITY;
    for (int64_t k = 0; k < 2 * count && !(relief->rises && relief->falls); k++) {
        for (int64_t i = 0; i < flat; i++) {
            heading[i] = (k % 2 ? -1 : 1) * (k / 2 < flat ? i == k / 2 : scattered(k / 2, i));
        }
        double rank;
        if (!try_heading(probe, heading, &rank)) {
            return false;
        }
        note(relief, rank);
        if (rank != 0 && fabs(rank) < least) {
            least = fabs(rank);
            memcpy(best, heading, flat * sizeof *best);
        }
    }
    return flat == 1 || isinf(least) ||
           seek_other_sign(probe, best, least, (int)fmin(affordable / 2, SEARCH_STEPS), relief);
}

bool survey_neighbours(const Survey *survey, const double *point, int64_t flat, const double *directions,
                       const double *curvatures, Relief *out) {
    const Subject *subject = survey->subject;
    Graph *graph = subject->graph;
    int64_t n = subject->size;
    g_autofree double *offsets = g_new0(double, 3 * n);
    Probe probe = {survey, n, flat, directions, .curvatures = curvatures};
    for (int k = 0; k < 3; k++) {
        probe.inputs[k] = graph_input(graph, nullptr, VECTOR(n));
        probe.offsets[k] = offsets + k * n;
    }
    double scale = 0;
    for (int64_t j = 0; j < n; j++) {
        scale = fmax(scale, fabs(point[j]));
    }
    probe.radius = 1e-8 * (scale > 0 ? scale : 1);
    NodeId offset = graph_binary(graph, OP_ADD, probe.inputs[MOVE], probe.inputs[CORRECTION]);
    NodeId there = subject_shifted(subject, survey->function, offset),
           here = subject_shifted(subject, survey->function, probe.inputs[CENTRE]);
    NodeId change = graph_binary(graph, OP_SUB, there, here);
    NodeId roots[] = {change, graph_unary(graph, OP_SIGN, change), here,
                      flat < n ? subject_slopes(subject, there) : here};
    g_autoptr(Oracle) oracle = subject_oracle(subject, PROBE_BITS, 4, roots);
    probe.oracle = oracle;
    probe.change = roots[0];
    probe.sign = roots[1];
    probe.value = roots[2];
    probe.gradient = roots[3];
    if (!oracle || !subject_bind(subject, oracle, point) || !correct(&probe, &probe.doubt)) {
        return false;
    }
    memcpy(probe.offsets[CENTRE], probe.offsets[CORRECTION], n * sizeof *offsets);
    return look_around(&probe, out);
}
