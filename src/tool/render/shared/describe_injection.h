/* What several formats say about a call that was made to fail. The caller frees every `char *`. */
#pragma once

#include "tool/base/wording.h"
#include "tool/gate/report.h"

/* "3f9c21aa07b4" */
struct words describe_key(uint64_t key);

/* "ENOMEM", or NULL. */
const char *describe_errno(const struct injection *injection);

/* "after strdup failed with ENOMEM" */
struct words describe_failure(const struct injection *injection);

/* "leaktrace run --inject 3f9c21aa07b4 -- ./tests" */
char *describe_repeat(const struct report *report, const struct injection *injection);

/* Both, with the call's function and line. This and the next give NULL for NULL. */
char *describe_injection(const struct report *report, const struct injection *injection);

/* The same with the call's stack, in lines like those of describe_stack(). */
char *describe_injection_lines(const struct report *report, const struct injection *injection);

/* "crash" or "hang" */
const char *describe_crash_title(const struct crash_finding *crash);
