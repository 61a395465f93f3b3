/* The table through which leaktrace.h finds the library's calls. */
#include "runtime/engine/public_types.h"

#define ACTION_SLOT(call, parameters, arguments) leaktrace_##call,
#define QUERY_SLOT(result, call, parameters, arguments) leaktrace_##call,

EXPORT const struct leaktrace_table api_table __asm__(LEAKTRACE_TABLE_NAME_) = {
	leaktrace_guarded_alloc, leaktrace_guarded_free, LEAKTRACE_CALLS_(ACTION_SLOT, QUERY_SLOT)
};
