/* Writes XML, escaping every string. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* Escaped for content and for quoted attributes; line breaks stay. The caller frees it. */
char *xml_escape(const char *text);

/* Writes <name>TEXT</name> on a line, indented by two blanks for each level. */
G_GNUC_PRINTF(4, 5) void xml_element(FILE *out, int level, const char *name, const char *format, ...);
