/* Diagnoses invalid, double and mismatched frees. It reports only what it can prove. Call inside a section. */
#pragma once

#include "runtime/record/thread.h"

struct release {
	uintptr_t address;
	enum heap_function function;
	struct caller caller;
};

/* For a live block of another family than the release's. */
void bad_free_check_family(struct thread *self, const struct release *release, const struct claim *claim);

/* For an address at which no live block starts. True if that was reported, and the release must be skipped. */
bool bad_free_check_address(struct thread *self, const struct release *release);

/* Reports an error at a release, given all but its stack and address. */
void bad_free_report(struct thread *self, const struct release *release, struct trace_error error);
