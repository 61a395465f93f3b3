/* Keeps a run's traces in DIR, so that `leaktrace report DIR` reaches the same verdict later. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Makes the directory, and finds out whether it can be written. */
bool archive_prepare(const char *directory, GError **error);

/* `traces` holds struct run_trace. */
bool archive_keep_files(const char *directory, const GPtrArray *traces, GError **error);

/* Saves the placeholder trace that the command made for a process that left none. */
bool archive_keep_placeholder(const char *directory, int pid, const GByteArray *trace, GError **error);
