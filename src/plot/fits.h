// Results of `fit` as marks: the model over its data, and the residuals.
#pragma once

#include "plot/figure.h"

// Calls a fit's `predict`, and gives numbers.
typedef struct {
    Diag *diag;
    void *context;
    bool (*call)(void *context, Value predict, Value table, Value *out);
} Predictor;

// Whether the value is a fit that still has its data.
bool fit_has_data(Value result);
// The name of the one column that the model reads, or null.
const char *fit_input_name(Value fit);

// Draws on the first panel and adds a second. A model of several columns is drawn as observed against fitted.
[[nodiscard]] bool fits_add(Figure *figure, const Predictor *predictor, const List *fits);
