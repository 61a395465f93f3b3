/* What the program wants kept alive: root regions and ignored blocks. */
#pragma once

#include "runtime/scan/marker.h"

void exemptions_mark(struct marker *marker);
