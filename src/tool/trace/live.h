/* Converts the file of a LIVE process, running or dead, to a trace without a leak check. The file is not trusted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum live_content {
	LIVE_NOT_ONE,
	LIVE_INCOMPLETE, /* its process has yet to publish the first records */
	LIVE_PROFILE,
	LIVE_LEFT_OVER, /* its process ended normally */
};

enum live_content trace_live_probe(int descriptor);

/* See live_header.filters_read. */
uint32_t trace_live_filters_read(int descriptor);

/* `name` is for messages. */
GByteArray *trace_live_read(int descriptor, const char *name, GError **error);
