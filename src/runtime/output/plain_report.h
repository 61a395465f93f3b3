/* What the runtime can print by itself, to a descriptor that may be -1. Call from exclusive_call(). */
#pragma once

#include "common/run_protocol.h"
#include "runtime/output/findings.h"

/* The one line of a process with nothing to show. */
void plain_report_clean(int descriptor, const struct findings *findings);

/* The fallback where the command cannot be run: stacks as module and offset, and a verdict if one is possible. */
enum judgement plain_report_all(int descriptor, const struct findings *findings);

/* Just the findings with their stacks, and a caption with any one stack. */
void plain_report_stacks(int descriptor, const struct findings *findings);
void plain_report_stack(int descriptor, const char *caption, context_id site);
