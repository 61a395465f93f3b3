/* What reports say about a heap error, by its kind (from the table in common/error_kinds.h) and by its access. */
#pragma once

#include "common/error_kinds.h"

/* Valgrind and its suppressions classify errors by the access, so a new kind gets this wording from its access. */
struct error_access_spec {
	const char *name;             /* in JSON, and the first word of the message about a read or a write */
	const char *stack_label;      /* above the error's own stack in the text report */
	const char *suppression_type; /* the type line of a generated suppression */
	struct valgrind_wording valgrind;
};

extern const struct error_kind_spec error_kind_specs[ERROR_KINDS];
extern const struct error_access_spec error_access_specs[ERROR_ACCESSES];
