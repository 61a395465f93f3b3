/* Judges a release that the block table did not expect. It reports only what it can prove. Call inside a section. */
#pragma once

#include "runtime/record/context.h"

struct release {
	uintptr_t address;
	enum heap_function function;
	struct caller caller;
};

/* The state of the blocks that a function makes, or may release. */
ALWAYS_INLINE enum block_state family_of(enum heap_function function)
{
	if (function == FUNCTION_NEW || function == FUNCTION_DELETE)
		return BLOCK_NEW;
	return function == FUNCTION_NEW_ARRAY || function == FUNCTION_DELETE_ARRAY ? BLOCK_NEW_ARRAY : BLOCK_MALLOC;
}

/* Set if the program has replaced an operator, or called dlmopen: then any family may stand in for another. */
extern INTERNAL _Atomic bool bad_free_families_mix;

/* For a live block of another family than the release's. */
void bad_free_check_family(struct thread *self, const struct release *release, const struct block *block);

/* For an address at which no live block starts. True if that was reported, and the release must be skipped. */
bool bad_free_check_address(struct thread *self, const struct release *release);

/* Reports an error at a release, given all but its stack and address. */
void bad_free_report(struct thread *self, const struct release *release, struct trace_error error);
