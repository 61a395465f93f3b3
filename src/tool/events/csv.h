/* Reads CSV row by row in constant memory: RFC 4180 with any separator and line ending, in UTF-8 or UTF-16. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { CSV_ROW_LIMIT = 64 << 10, CSV_FIELD_LIMIT = 256 };

struct csv_row {
	char *fields[CSV_FIELD_LIMIT]; /* without quotes, and without blanks outside them */
	unsigned count;
	uint64_t line; /* the line on which the row starts */
	bool is_ended; /* it ends in a line break, not at the end of the file */
};

/* "-" is standard input. */
struct csv *csv_open(const char *path, GError **error);
void csv_close(struct csv *csv);

/*
 * Until this is called, commas, semicolons, tabs and bars all separate fields. Afterwards, only the first separator of
 * the last row read does.
 */
void csv_fix_separator(struct csv *csv);

/* The next row that is not empty, valid until the next call. NULL at the end, or with `error` set. */
struct csv_row *csv_next(struct csv *csv, GError **error);
