#define KERNELS kernels_avx512
#include "ops/kernels_template.h"
