/* Diagnoses invalid, double and mismatched frees. It reports only what it can prove. Call inside a section. */
#pragma once

#include "runtime/record/thread.h"

struct release {
	uintptr_t address;
	enum heap_function function;
	struct caller caller;
	uint64_t extra; /* dallocx's flags, or a delete's release_hints() */
};

/* What a delete says about its block, in one word. The alignment is 0 if it gives none. */
enum { HINT_ALIGNMENT = 0x7f, HINT_HAS_SIZE = 0x80, HINT_SIZE_SHIFT = 8 };

ALWAYS_INLINE uint64_t release_hints(bool has_size, size_t size, size_t alignment)
{
	return (has_size ? size << HINT_SIZE_SHIFT | HINT_HAS_SIZE : 0) | (unsigned)__builtin_ffsl((long)alignment);
}

/* For a live block of another family than the release's. */
void bad_free_check_family(struct thread *self, const struct release *release, const struct claim *claim);

/* For a guarded block and a delete of its family. */
void bad_free_check_hints(struct thread *self, const struct release *release, const struct claim *claim);

/* For an address at which no live block starts. True if that was reported, and the release must be skipped. */
bool bad_free_check_address(struct thread *self, const struct release *release);

/* Reports an error at a release, given all but its stack and address. */
void bad_free_report(struct thread *self, const struct release *release, struct trace_error error);
