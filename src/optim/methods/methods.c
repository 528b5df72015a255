#include "optim/methods/methods.h"

#define METHOD_ADDRESS(name, ...) &name##_method,
static const Method *const methods[] = {METHODS(METHOD_ADDRESS)};

const Method *method_find(const char *name) {
    for (size_t k = 0; k < G_N_ELEMENTS(methods); k++) {
        if (g_str_equal(methods[k]->name, name)) {
            return methods[k];
        }
    }
    return nullptr;
}
