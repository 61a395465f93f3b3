/* Keeps a run's traces in DIR, so that `leaktrace report DIR` reaches the same verdict later. */
#pragma once

#include "tool/run/census.h"

/* Makes the directory, and finds out whether it can be written. */
bool archive_prepare(const char *directory, GError **error);

/* Copies the census's traces there. A process that could not be checked gets a trace that says so. */
bool archive_keep(const char *directory, const struct census *census, GError **error);
