/* Divides the blocks that nothing has reached into definite and indirect leaks. */
#pragma once

#include "runtime/scan/marker.h"

/* Call it last, after marker_mark_possible(). */
void lost_blocks_mark(struct marker *marker);
