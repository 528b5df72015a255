// Sorting long rows by their bits.
#pragma once

#include <stdint.h>

// Shorter rows are merged faster.
constexpr int64_t RADIX_FROM = 256;

// The indices, from 1, that sort a row. Ties keep their order; nan goes last. `work` has room for four rows.
void radix_argsort(int64_t n, const double *row, double *indices, void *work);
