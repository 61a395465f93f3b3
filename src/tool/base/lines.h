/* Reads user-edited text files line by line, accepting any line ending, a byte order mark and stray whitespace. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { LINES_FILE_LIMIT = 64 << 20, LINES_LINE_LIMIT = 64 << 10 };

struct lines {
	const char *name; /* the name of the text in messages */
	char *text, *rest;
	unsigned number; /* of the line last returned */
};

/* `what` is for messages: "the baseline". `path` and `name` must outlive `lines`. */
bool lines_open(struct lines *lines, const char *path, const char *what, GError **error);
bool lines_over(struct lines *lines, const char *name, const char *bytes, size_t size, GError **error);
void lines_close(struct lines *lines);

/* The next line that is not blank, without blanks around it, or NULL at the end. The caller may change it. */
char *lines_next(struct lines *lines);

/* Fails with "NAME:LINE: TEXT". */
G_GNUC_PRINTF(3, 4) bool lines_fail(const struct lines *lines, GError **error, const char *format, ...);
