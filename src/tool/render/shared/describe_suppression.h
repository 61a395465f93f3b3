/* Ready-to-paste suppressions in Valgrind's syntax, in printable lines. The caller frees them. */
#pragma once

#include "tool/gate/report.h"

char *describe_leak_suppression(const struct report *report, const struct leak *leak);
char *describe_error_suppression(const struct report *report, const struct error_finding *finding);
char *describe_resource_suppression(const struct report *report, const struct resource *resource);
char *describe_crash_suppression(const struct report *report, const struct crash_finding *crash);

/* What Valgrind calls the function that was given a bad size. It is not to be freed. */
const char *describe_error_function(const struct error_finding *finding);
