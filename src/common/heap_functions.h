/*
 * The one table of the functions that a stack can end in: those that allocate and release, the API's that declare,
 * and those of resources. A trace stores a row's position, so new rows go last. A new function needs only its row
 * here and its wrapper.
 */
#pragma once

#include "common/resource_functions.h"

#include <stdbool.h>

/* A block must be released by a function of the family that allocated it. */
enum heap_family { FAMILY_MALLOC, FAMILY_NEW, FAMILY_NEW_ARRAY };

/* How the allocator underneath is asked for a new block. */
enum heap_call {
	CALL_NONE,
	CALL_MALLOC,         /* malloc, or memalign if there is an alignment */
	CALL_CALLOC,         /* calloc */
	CALL_MALLOCX,        /* jemalloc's mallocx */
	CALL_WITH_SIZE,      /* its function of the same name, given the size */
	CALL_WITH_ALIGNMENT, /* the same, given the alignment and the size */
	CALL_WITH_RESULT,    /* the same, given a place for the block first */
};

/*
 * LIBC(id, symbol, call, ...) is a C function of libc's, which the library exports. OTHER(id, name, family, call, ...)
 * is any other. The rest of a row is the names that Valgrind's stacks and suppressions have for it, if they differ.
 */
/* clang-format off */
#define HEAP_FUNCTION_TABLE(LIBC, OTHER) \
	LIBC(MALLOC, malloc, CALL_MALLOC) \
	LIBC(CALLOC, calloc, CALL_CALLOC) \
	LIBC(REALLOC, realloc, CALL_MALLOC, "realloc", "malloc") \
	LIBC(REALLOCARRAY, reallocarray, CALL_MALLOC, "reallocarray", "realloc", "malloc") \
	LIBC(POSIX_MEMALIGN, posix_memalign, CALL_WITH_RESULT, "posix_memalign", "memalign") \
	LIBC(ALIGNED_ALLOC, aligned_alloc, CALL_WITH_ALIGNMENT, "aligned_alloc", "memalign") \
	LIBC(MEMALIGN, memalign, CALL_WITH_ALIGNMENT) \
	LIBC(VALLOC, valloc, CALL_WITH_SIZE, "valloc", "memalign") \
	LIBC(PVALLOC, pvalloc, CALL_WITH_SIZE) \
	OTHER(NEW, "operator new", FAMILY_NEW, CALL_MALLOC, "_Znwm", "_ZnwmRKSt9nothrow_t", "_ZnwmSt11align_val_t", \
	      "_ZnwmSt11align_val_tRKSt9nothrow_t", "operator new(unsigned long)") \
	OTHER(NEW_ARRAY, "operator new[]", FAMILY_NEW_ARRAY, CALL_MALLOC, "_Znam", "_ZnamRKSt9nothrow_t", \
	      "_ZnamSt11align_val_t", "_ZnamSt11align_val_tRKSt9nothrow_t", "operator new[](unsigned long)") \
	OTHER(MALLOCX, "mallocx", FAMILY_MALLOC, CALL_MALLOCX) \
	OTHER(RALLOCX, "rallocx", FAMILY_MALLOC, CALL_MALLOCX) \
	OTHER(XALLOCX, "xallocx", FAMILY_MALLOC, CALL_NONE) \
	LIBC(FREE, free, CALL_NONE) \
	OTHER(DELETE, "operator delete", FAMILY_NEW, CALL_NONE, "_ZdlPv", "_ZdlPvm", "_ZdlPvRKSt9nothrow_t", \
	      "_ZdlPvSt11align_val_t", "_ZdlPvmSt11align_val_t") \
	OTHER(DELETE_ARRAY, "operator delete[]", FAMILY_NEW_ARRAY, CALL_NONE, "_ZdaPv", "_ZdaPvm", \
	      "_ZdaPvRKSt9nothrow_t", "_ZdaPvSt11align_val_t", "_ZdaPvmSt11align_val_t") \
	OTHER(DALLOCX, "dallocx", FAMILY_MALLOC, CALL_NONE) \
	OTHER(GUARDED_ALLOC, "leaktrace_guarded_alloc", FAMILY_MALLOC, CALL_MALLOC) \
	OTHER(POOL_ALLOC, "leaktrace_pool_alloc", FAMILY_MALLOC, CALL_NONE) \
	OTHER(POOL_FREE, "leaktrace_pool_free", FAMILY_MALLOC, CALL_NONE) \
	OTHER(OBJECT_CREATED, "leaktrace_object_created", FAMILY_MALLOC, CALL_NONE) \
	OTHER(OBJECT_DESTROYED, "leaktrace_object_destroyed", FAMILY_MALLOC, CALL_NONE) \
	RESOURCE_FUNCTION_TABLE(OTHER) \
	OTHER(MALLOCLIKE_BLOCK, "VALGRIND_MALLOCLIKE_BLOCK", FAMILY_MALLOC, CALL_NONE) \
	OTHER(FREELIKE_BLOCK, "VALGRIND_FREELIKE_BLOCK", FAMILY_MALLOC, CALL_NONE) \
	OTHER(MEMPOOL_ALLOC, "VALGRIND_MEMPOOL_ALLOC", FAMILY_MALLOC, CALL_NONE) \
	OTHER(MEMPOOL_FREE, "VALGRIND_MEMPOOL_FREE", FAMILY_MALLOC, CALL_NONE)
/* clang-format on */

#define HEAP_FUNCTION_ID(id, ...) FUNCTION_##id,
enum heap_function { HEAP_FUNCTION_TABLE(HEAP_FUNCTION_ID, HEAP_FUNCTION_ID) HEAP_FUNCTIONS };
/* Those that a block can come from lie below this. */
enum { BLOCK_FUNCTIONS = FUNCTION_OPEN };

/* Valgrind's stack of a client request has no frame for it. */
static inline bool heap_function_is_request(enum heap_function function)
{
	return function >= FUNCTION_MALLOCLIKE_BLOCK && function <= FUNCTION_MEMPOOL_FREE;
}

extern const char *const heap_function_names[HEAP_FUNCTIONS];

/* These two cost nothing where the function is a constant. */
static inline enum heap_family heap_function_family(enum heap_function function)
{
#define LIBC_FAMILY(...) FAMILY_MALLOC,
#define OTHER_FAMILY(id, name, family, ...) family,
	static const unsigned char families[] = { HEAP_FUNCTION_TABLE(LIBC_FAMILY, OTHER_FAMILY) };

	return families[function];
}

static inline enum heap_call heap_function_call(enum heap_function function)
{
#define LIBC_CALL(id, symbol, call, ...) call,
#define OTHER_CALL(id, name, family, call, ...) call,
	static const unsigned char calls[] = { HEAP_FUNCTION_TABLE(LIBC_CALL, OTHER_CALL) };

	return calls[function];
}
