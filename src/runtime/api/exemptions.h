/* What the program wants kept alive: root regions and ignored blocks. */
#pragma once

#include "runtime/scan/marker.h"

/* The scan's hook for further roots. */
void exemptions_mark(struct marker *marker);
