// What the files of `plot` share.
#pragma once

#include "interp/trace.h"
#include "plot/runs.h"

typedef enum : uint8_t {
    OPTION_TITLE,
    OPTION_XLABEL,
    OPTION_YLABEL,
    OPTION_LOG,
    OPTION_SURFACE,
    OPTION_ERROR,
    OPTION_COLOR,
    OPTION_COUNT
} PlotOption;

// One curve, landscape or level curve.
typedef struct {
    Plotted f;
    const Ast *ast;
    bool is_level;
} Drawn;

typedef struct {
    Interp *in;
    const Ast *ast;
    const Ast *option[OPTION_COUNT]; // null where not given
    Figure figure;
    Panel *panel;  // the first
    Plotted plane; // its coordinates, without a root

    int range_count;
    Name name[2];    // of each coordinate; null until something names it
    int named_count; // how many of those `for`, the data or a run gave, and no function
    Value table;     // after `over`
    Point point;     // after `at`
    double at[2];    // nan where that gives no such coordinate

    Value results;  // a list that keeps them alive
    Value fits;     // a list
    GArray *trails; // Trail
    GArray *drawn;  // Drawn
    int cloud_count;
} Plot;

const char *plot_quote(Plot *plot, const Ast *ast);
bool ast_mentions(const Ast *ast, Name name);

// Takes the item where it is a result, a race or a list of them.
[[nodiscard]] bool plot_take_results(Plot *plot, const Ast *item, bool *is_taken);
// `y ~ x`: draws its points.
[[nodiscard]] bool plot_take_points(Plot *plot, const Ast *item);
// Any other item: adds to `drawn`, or draws numbers that are at hand.
[[nodiscard]] bool plot_take_function(Plot *plot, const Ast *ast);
