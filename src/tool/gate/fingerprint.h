/*
 * A fingerprint identifies an allocation site across builds. It is the names of the innermost few functions of the
 * user's own code. Lines, addresses, directories, system frames and the heap function are left out, since editing,
 * linking and optimising change them. DEPTH and EXCLUDE do not affect it.
 */
#pragma once

#include "tool/model/injection.h"

#define FINGERPRINT_SEPARATOR " < "
/* In that of a finding of `inject`, before the call that failed. */
#define FINGERPRINT_AFTER " after "

enum { FINGERPRINT_FUNCTIONS = 8, FINGERPRINT_DIGITS = 16 };

struct fingerprint {
	char digits[FINGERPRINT_DIGITS + 1]; /* a hash of `functions` */
	char *functions;                     /* "xmalloc < read_line < main" */
	bool is_injected;                    /* it has FINGERPRINT_AFTER */
};

struct fingerprints *fingerprints_new(struct contexts *contexts);
void fingerprints_free(struct fingerprints *fingerprints);

/* Removes what changes with a test's position in its file from the names that macros generate. The caller frees it. */
char *fingerprints_drop_numbers(const char *functions);

/* Equal fingerprints are the same pointer. */
const struct fingerprint *fingerprints_of_context(struct fingerprints *fingerprints, const struct context *context);
const struct fingerprint *fingerprints_of_functions(struct fingerprints *fingerprints, const char *functions);
/* That of the context, unless the finding is one of `inject`. Either may be NULL. */
const struct fingerprint *fingerprints_of_finding(struct fingerprints *fingerprints, const struct context *context,
						  const struct injection *injection);

/* A frame's function, as fingerprints spell it. */
const char *fingerprints_name(struct fingerprints *fingerprints, const struct frame *frame);
