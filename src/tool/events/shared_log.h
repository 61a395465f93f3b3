/* Under `leaktrace run`, all processes that EVENTS gives the same file append to it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Starts the file afresh, and holds it until the command ends, so that no process of the tree does so again. If the
 * name depends on the process, this only checks its directory. `pattern` may be NULL, and must have passed the rule
 * of common/output_rule.h.
 */
bool shared_log_open(const char *pattern, GError **error);

/* What the processes are to call the log: /dev/stdout would be another file in each. The caller frees it. */
char *shared_log_name_for_children(const char *pattern);
