#include "base/interrupt.h"

atomic_bool interrupt_raised;
