// OpenBLAS's LAPACK, loaded on first use. It is Fortran: matrices are column-major, every argument is an address, and
// the lengths of strings follow the rest.
#pragma once

#include "base/diag.h"

typedef struct {
    void (*dsytrf)(const char *uplo, const int *n, double *a, const int *lda, int *pivots, double *work,
                   const int *lwork, int *info, size_t);
    void (*dsytrs)(const char *uplo, const int *n, const int *nrhs, const double *a, const int *lda, const int *pivots,
                   double *b, const int *ldb, int *info, size_t);
    void (*dsyevd)(const char *jobz, const char *uplo, const int *n, double *a, const int *lda, double *values,
                   double *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t, size_t);
    void (*dgeqp3)(const int *m, const int *n, double *a, const int *lda, int *order, double *tau, double *work,
                   const int *lwork, int *info);
    void (*dgeqrf)(const int *m, const int *n, double *a, const int *lda, double *tau, double *work, const int *lwork,
                   int *info);
    void (*dorgqr)(const int *m, const int *n, const int *k, double *a, const int *lda, const double *tau, double *work,
                   const int *lwork, int *info);
    void (*dgesdd)(const char *jobz, const int *m, const int *n, double *a, const int *lda, double *s, double *u,
                   const int *ldu, double *vt, const int *ldvt, double *work, const int *lwork, int *iwork, int *info,
                   size_t);
} Lapack;

[[nodiscard]] const Lapack *lapack_load(Diag *diag);
