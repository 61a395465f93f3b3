/* The phrases about resources and crashes that several formats share. The caller frees every `char *`. */
#pragma once

#include "tool/base/wording.h"
#include "tool/gate/report.h"

/* "2 descriptors left open", "1 mapping of 1.0 MiB lost" */
struct words describe_resource_amount(enum resource_kind kind, struct trace_amount amount);

/* What the baseline allows for the site of a finding that has grown. */
struct words describe_resource_allowance(const struct resource_finding *finding);

/* The first `limit` distinct descriptions, and the same for the paths of the scopes. The caller frees the arrays. */
GPtrArray *describe_resource_descriptions(const struct resource_finding *finding, unsigned limit);
GPtrArray *describe_resource_scopes(const struct resource_finding *finding, unsigned limit);

/* "1 descriptor left open (/dev/null), opened by open in load (src/load.c:12)" */
char *describe_resource(const struct resource_finding *finding);

/* "SIGSEGV" */
struct words describe_signal(int signal);

/* What the kernel says went wrong, in Valgrind's words, or NULL if the crash has no address. */
const char *describe_crash_cause(const struct trace_crash *crash);

/* "signal 11 (SIGSEGV) at address 0x8: access not within mapped region" */
char *describe_crash(const struct crash_finding *finding);
