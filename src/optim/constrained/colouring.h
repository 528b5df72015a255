// A sparse matrix of derivatives from a few products with it: columns that share no row are read in one.
#pragma once

#include "optim/constrained/sparse.h"

// Start from {}.
typedef struct {
    int count;        // of colours
    int long_count;   // of the rows that would spoil the colouring, and are read one at a time
    bool *is_long;    // by row
    Sparse columns;   // for each colour, its columns
    Sparse transpose; // of the matrix
    bool symmetric;
} Colouring;

[[nodiscard]] bool colouring_init(Diag *diag, Colouring *colouring, const Sparse *matrix, int columns, bool symmetric);
void colouring_clear(Colouring *colouring);

// Multiplies `seed` by the matrix, or by its transpose, into `product`.
typedef void Multiply(void *context, bool transposed, const double *seed, double *product);

// Fills the matrix's values. Both buffers are as long as its longer side.
void colouring_read(const Colouring *colouring, Sparse *matrix, Multiply *multiply, void *context, double *seed,
                    double *product);
