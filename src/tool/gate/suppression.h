/* Suppression entries, and the reader of LeakSanitizer's and Valgrind's syntax. One file may mix the two. */
#pragma once

#include "common/options.h"
#include "tool/base/lines.h"

/* Bits for `targets`, in addition to the leak kinds and the resources of enum finding. */
enum {
	SUPPRESS_LEAKS = FINDING_ERRORS - 1,
	SUPPRESS_FREE = 1 << 8,
	SUPPRESS_ACCESS = 1 << 9,
	SUPPRESS_CLOSE = 1 << 15,
	SUPPRESS_REQUEST = 1 << 16,
};

enum step_type {
	STEP_FUNCTION,
	STEP_OBJECT,
	STEP_SOURCE,
	STEP_ANYTHING, /* LeakSanitizer's: a function, a source file or a module */
	STEP_ELLIPSIS, /* any number of frames */
};

/* What one frame must look like. */
struct step {
	enum step_type type;
	char *pattern;
};

struct suppression {
	char *name;
	char *file;
	unsigned line;
	unsigned targets;
	GArray *steps;     /* from the heap function outwards; the stack may go on beyond them */
	char *description; /* a glob: a resource with such a description matches too; or NULL */
	bool used;
};

void suppression_free(struct suppression *suppression);

/* Appends a text's entries, leaving out those for other tools and for checks that leaktrace does not make. An unknown
 * kind adds a sentence to `notices`. */
bool suppression_read_all(struct lines *lines, GPtrArray *entries, GPtrArray *notices, GError **error);
