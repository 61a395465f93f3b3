/* Where and when a resource was created. */
#pragma once

#include "runtime/blocks/block.h"

struct origin {
	context_id site;     /* 0 if it is unknown; not the process's own if it was inherited, or made during a pause */
	uint32_t scope;      /* the innermost open one, or 0 */
	uint64_t checkpoint; /* the latest one, or 0 */
};
