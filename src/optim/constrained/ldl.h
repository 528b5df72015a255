// L D L' of a symmetric indefinite matrix: SuiteSparse's for the sparse head of a fill-reducing order, and a dense one
// with pivoting for the tail that fills in. A small matrix is all tail.
#pragma once

#include "optim/constrained/sparse.h"

typedef struct Ldl Ldl;

// For the pattern of both triangles, with each row's diagonal as its first entry. The matrix must outlive the result.
[[nodiscard]] Ldl *ldl_new(Diag *diag, const Sparse *matrix);
void ldl_free(Ldl *ldl);

// Factors the matrix as it is now, with its entries at most about 1. The first `positive` diagonal entries are raised
// a little and the rest lowered, so that dependent rows do no harm. `is_expected` says whether it then has just so many
// positive eigenvalues, and the rest negative.
[[nodiscard]] bool ldl_factor(Diag *diag, Ldl *ldl, int positive, bool *is_expected);
// In place.
void ldl_solve(Ldl *ldl, double *b);
