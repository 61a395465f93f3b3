/* Under `leaktrace run`, all processes that EVENTS gives the same file append to it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Starts the file afresh, and holds it until the command ends, so that no process of the tree does so again. If the
 * name depends on the process, this only checks its directory. `pattern` may be NULL.
 */
bool claim_event_log(const char *pattern, GError **error);
