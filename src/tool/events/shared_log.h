/* Under `leaktrace run`, all processes that EVENTS gives the same file append to it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Truncates the log and locks it until the command ends, so that no process of the tree truncates it again. If the name
 * depends on the process, this only checks its directory. `pattern` may be NULL, and must have passed the rule of
 * common/output_rule.h.
 */
bool shared_log_open(const char *pattern, GError **error);

/* The name of the log for child processes, in each of which /dev/stdout could be another file. The caller frees it. */
char *shared_log_name_for_children(const char *pattern);
