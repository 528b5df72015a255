#include "base/library.h"

#include <dlfcn.h>

void *library_symbol(Diag *diag, Library *library, const char *symbol) {
    if (!library->handle) {
        library->handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    }
    void *address = library->handle ? dlsym(library->handle, symbol) : nullptr;
    if (!address) {
        diag_set(diag, NO_SPAN, "this needs the library %s: %s", library->file, dlerror());
        diag_mend(diag, "install it with `sudo apt-get install %s`", library->package);
    }
    return address;
}
