/* The interface, with the headers that it needs but cannot include. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sparsel.h"
