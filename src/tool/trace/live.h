/* Converts the file of a LIVE process, running or dead, to a trace without a leak check. The file is not trusted. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum live_content { LIVE_NOT_ONE, LIVE_PROFILE, LIVE_LEFT_OVER /* its process ended normally */ };

enum live_content trace_live_probe(int descriptor);

/* `name` is for messages. */
GByteArray *trace_live_read(int descriptor, const char *name, GError **error);
