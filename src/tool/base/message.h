/* Error reporting. A GError is passed up, and the function that ends the command prints it as one line. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets `error` and returns false. The text says what happened, to what, and what to do. */
G_GNUC_PRINTF(2, 3) bool message_fail(GError **error, const char *format, ...);

/* Prints "leaktrace: TEXT" as one line on standard error, with control characters made harmless. */
G_GNUC_PRINTF(1, 2) void message_print(const char *format, ...);

/* Prints the error and returns STATUS_UNCHECKED. The error stays the caller's. */
int message_refuse(const GError *error);

/* Returns a copy that is valid UTF-8, with '?' for each character that controls a terminal or is invalid in XML. */
char *message_printable(const char *text);
