/* Reads the file of a LIVE process, running or dead, as a trace without a leak check. It trusts nothing in the file. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum live_content { LIVE_NOT_ONE, LIVE_PROFILE, LIVE_LEFT_OVER /* of a process that ended normally */ };

enum live_content trace_live_probe(int descriptor);

/* `name` is for messages. */
GByteArray *trace_live_read(int descriptor, const char *name, GError **error);
