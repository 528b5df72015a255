#define KERNELS kernels_avx2
#include "ops/kernels_template.h"
