// The product on one thread, for one instruction set. product.c includes this once for each, having defined:
//   KERNEL(name)   the name with the set's suffix
//   TARGET         the attribute that turns the set on
//   LANES          doubles in a vector
//   VECTORS        vectors across a tile: TILE_ROWS × VECTORS sums must fit in registers
//   ZIP_LOW, ZIP_HIGH   the lanes that interleave two vectors
//   LOAD_FIRST, STORE_FIRST   the first lanes of a vector, fewer than all, touching no memory past them

#define Vector KERNEL(Vector)
#define INLINE TARGET [[gnu::always_inline]] static inline

typedef double Vector __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));

// The last vector of a row may be partly outside c.
INLINE void KERNEL(store)(double *c, Vector sum, int64_t count, bool accumulate) {
    if (count >= LANES) {
        if (accumulate) {
            sum += *(Vector *)c;
        }
        *(Vector *)c = sum;
        return;
    }
    if (accumulate) {
        sum += LOAD_FIRST(c, count);
    }
    STORE_FIRST(c, count, sum);
}

// Rows `first` and on of the panel's product. Callers pass constant extents, so the sums stay in registers.
INLINE void KERNEL(tile)(const Product *panel, int64_t first, int rows, int vectors) {
    Vector sum[TILE_ROWS][VECTORS] = {};
    const int64_t down = panel->a.row_stride, across = panel->a.column_stride, b_stride = panel->b.row_stride;
    const double *a = panel->a.data + first * down, *b = panel->b.data;
    for (int64_t p = 0; p < panel->k; p++) {
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int v = 0; v < vectors; v++) {
                sum[i][v] += a[i * down + p * across] * ((const Vector *)(b + p * b_stride))[v];
            }
        }
    }
    const int64_t c_stride = panel->c_stride, last = panel->n - (vectors - 1) * LANES;
    const double sign = panel->negate ? -1 : 1;
    const bool accumulate = panel->accumulate;
    double *c = panel->c + first * c_stride;
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            KERNEL(store)(c + i * c_stride + v * LANES, sign * sum[i][v], v == vectors - 1 ? last : LANES, accumulate);
        }
    }
}

INLINE void KERNEL(tiles)(const Product *panel, int vectors) {
    int64_t i = 0;
    // Eight rows left go better as two tiles of four than as six and two.
    for (; panel->m - i >= TILE_ROWS && panel->m - i != 8; i += TILE_ROWS) {
        KERNEL(tile)(panel, i, TILE_ROWS, vectors);
    }
    for (; panel->m - i >= 4; i += 4) {
        KERNEL(tile)(panel, i, 4, vectors);
    }
    if (panel->m - i >= 2) {
        KERNEL(tile)(panel, i, 2, vectors);
        i += 2;
    }
    if (i < panel->m) {
        KERNEL(tile)(panel, i, 1, vectors);
    }
}

// A product one tile wide, whose b has contiguous rows that can be read in whole vectors.
TARGET static void KERNEL(panel)(const Product *panel) {
    switch ((panel->n + LANES - 1) / LANES) {
    case 1: KERNEL(tiles)(panel, 1); break;
#if VECTORS > 2
    case 2: KERNEL(tiles)(panel, 2); break;
    case 3: KERNEL(tiles)(panel, 3); break;
#endif
    default: KERNEL(tiles)(panel, VECTORS);
    }
}

// Copies a square whose columns are contiguous into rows, by rounds of perfect shuffles.
INLINE void KERNEL(transpose)(const double *from, int64_t from_stride, int64_t columns, double *to, int64_t to_stride) {
    Vector lines[LANES], zipped[LANES];
    UNROLLED for (int l = 0; l < LANES; l++) {
        lines[l] = *(const Vector *)(from + MIN(l, columns - 1) * from_stride);
    }
    UNROLLED for (int round = 1; round < LANES; round *= 2) {
        UNROLLED for (int l = 0; l < LANES / 2; l++) {
            zipped[2 * l] = __builtin_shufflevector(lines[l], lines[l + LANES / 2], ZIP_LOW);
            zipped[2 * l + 1] = __builtin_shufflevector(lines[l], lines[l + LANES / 2], ZIP_HIGH);
        }
        UNROLLED for (int l = 0; l < LANES; l++) {
            lines[l] = zipped[l];
        }
    }
    UNROLLED for (int l = 0; l < LANES; l++) {
        *(Vector *)(to + l * to_stride) = lines[l];
    }
}

// Copies b (k×n) into rows that are padded to whole vectors.
TARGET static Strided KERNEL(pack)(Strided b, int64_t k, int64_t n, double *packed) {
    const int64_t width = (n + LANES - 1) / LANES * LANES;
    int64_t p = 0;
    for (; b.row_stride == 1 && p + LANES <= k; p += LANES) {
        for (int64_t j = 0; j < n; j += LANES) {
            KERNEL(transpose)(strided_at(b, p, j).data, b.column_stride, n - j, packed + p * width + j, width);
        }
    }
    for (; p < k; p++) {
        const double *from = strided_at(b, p, 0).data;
        double *to = packed + p * width;
        if (b.column_stride == 1) {
            int64_t j = 0;
            for (; j + LANES <= n; j += LANES) {
                *(Vector *)(to + j) = *(const Vector *)(from + j);
            }
            if (j < n) {
                *(Vector *)(to + j) = LOAD_FIRST(from + j, n - j);
            }
            continue;
        }
        for (int64_t j = 0; j < width; j++) {
            to[j] = j < n ? from[j * b.column_stride] : 0;
        }
    }
    return DENSE_ROWS(packed, width);
}

// Each panel of b stays in the first cache while a block of a, which is read where it lies, passes over it.
TARGET static void KERNEL(blocked)(const Product *whole) {
    constexpr int64_t width = VECTORS * LANES;
    alignas(64) double packed[PANEL_DOUBLES];
    const int64_t depth = even_part(whole->k, PANEL_DOUBLES / width, LANES);
    const int64_t height = even_part(whole->m, BLOCK_ROWS, TILE_ROWS);
    for (int64_t i = 0; i < whole->m; i += height) {
        for (int64_t p = 0; p < whole->k; p += depth) {
            for (int64_t j = 0; j < whole->n; j += width) {
                Product panel = product_part(whole, i, height, j, width, p, depth);
                bool is_compact = panel.b.row_stride <= 2 * width || panel.m <= 2 * TILE_ROWS;
                if (panel.b.column_stride != 1 || panel.n % LANES || !is_compact) {
                    panel.b = KERNEL(pack)(panel.b, panel.k, panel.n, packed);
                }
                KERNEL(panel)(&panel);
            }
        }
    }
}

// sums[i] = row i of a · x, with four vectors of sums in flight.
INLINE void KERNEL(dots)(int64_t k, const double *a, int64_t stride, const double *x, int rows, double *sums) {
    Vector sum[4] = {};
    const int ways = 4 / rows;
    int64_t p = 0;
    for (; p + ways * LANES <= k; p += ways * LANES) {
        UNROLLED for (int s = 0; s < 4; s++) {
            int64_t at = p + s % ways * LANES;
            sum[s] += *(const Vector *)(a + s / ways * stride + at) * *(const Vector *)(x + at);
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        double total = 0;
        if (p) {
            Vector joined = sum[i];
            if (rows == 1) {
                joined += sum[1] + (sum[2] + sum[3]);
            }
            UNROLLED for (int l = 0; l < LANES; l += 2) {
                total += joined[l] + joined[l + 1];
            }
        }
        for (int64_t q = p; q < k; q++) {
            total += a[i * stride + q] * x[q];
        }
        sums[i] = total;
    }
}

TARGET static double KERNEL(dot)(int64_t n, const double *x, const double *y) {
    double sum;
    KERNEL(dots)(n, x, 0, y, 1, &sum);
    return sum;
}

// A matrix with contiguous rows times a contiguous vector.
TARGET static void KERNEL(by_rows)(const Product *product) {
    for (int64_t i = 0; i < product->m;) {
        double sums[4];
        const double *a = strided_at(product->a, i, 0).data;
        int rows = product->m - i >= 4 ? 4 : 1;
        if (rows == 4) {
            KERNEL(dots)(product->k, a, product->a.row_stride, product->b.data, 4, sums);
        } else {
            sums[0] = KERNEL(dot)(product->k, a, product->b.data);
        }
        for (int r = 0; r < rows; r++, i++) {
            double *c = product->c + i * product->c_stride;
            *c = (product->accumulate ? *c : 0) + (product->negate ? -sums[r] : sums[r]);
        }
    }
}

// A vector times a matrix with long contiguous rows, which are read in order, four at a time.
TARGET static void KERNEL(by_columns)(const Product *product) {
    const int64_t n = product->n, down = product->b.row_stride, step = product->a.column_stride;
    const double sign = product->negate ? -1 : 1;
    double *c = product->c;
    if (!product->accumulate) {
        memset(c, 0, n * sizeof *c);
    }
    for (int64_t p = 0; p < product->k;) {
        const double *x = product->a.data + p * step, *b = product->b.data + p * down;
        const double x0 = sign * x[0];
        if (product->k - p >= 4) {
            const double x1 = sign * x[step], x2 = sign * x[2 * step], x3 = sign * x[3 * step];
#pragma omp simd
            for (int64_t j = 0; j < n; j++) {
                c[j] += x0 * b[j] + x1 * b[down + j] + x2 * b[2 * down + j] + x3 * b[3 * down + j];
            }
            p += 4;
        } else {
#pragma omp simd
            for (int64_t j = 0; j < n; j++) {
                c[j] += x0 * b[j];
            }
            p++;
        }
    }
}

static const Kernels KERNEL(kernels) = {KERNEL(blocked), KERNEL(by_rows), KERNEL(by_columns), KERNEL(dot)};

#undef Vector
#undef INLINE
#undef KERNEL
#undef TARGET
#undef LANES
#undef VECTORS
#undef ZIP_LOW
#undef ZIP_HIGH
#undef LOAD_FIRST
#undef STORE_FIRST
