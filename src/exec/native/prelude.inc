// What a compiled plan has after ops/scalar.h and ops/lanes.h. Operations with no form there go back to nabla's own.

double (*nabla_apply)(int op, double a, double b, double c);

#define op_lgamma(a) nabla_apply(OP_LGAMMA, a, 0, 0)
#define op_polygamma(a, b) nabla_apply(OP_POLYGAMMA, a, b, 0)
#define op_uniform(a, b, c) nabla_apply(OP_UNIFORM, a, b, c)

static Lanes lanes_plain(int op, long n, Lanes a, Lanes b, Lanes c) {
    for (long l = 0; l < n; l++) {
        a[l] = nabla_apply(op, a[l], b[l], c[l]);
    }
    return a;
}
