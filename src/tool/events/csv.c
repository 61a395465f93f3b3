#include "tool/events/csv.h"

#include "tool/base/message.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK = 64 << 10 };

enum class { PLAIN, SEPARATOR, LINE_END };

struct csv {
	const char *name;
	FILE *file;
	GIConv converter; /* from UTF-16, or NULL */
	size_t raw_count; /* bytes that await conversion */
	const char *at, *end;
	const char *problem; /* why reading stopped before the end */
	uint64_t line;
	char first_separator;
	uint8_t classes[256];
	struct csv_row row;
	char raw[CHUNK], chunk[2 * CHUNK], text[CSV_ROW_LIMIT + CSV_FIELD_LIMIT];
};

static size_t read_converted(struct csv *csv)
{
	char *in = csv->raw, *out = csv->chunk;
	size_t left = csv->raw_count + fread(csv->raw + csv->raw_count, 1, CHUNK - csv->raw_count, csv->file);
	size_t room = sizeof csv->chunk;

	g_iconv(csv->converter, &in, &left, &out, &room);
	if (left && out == csv->chunk)
		csv->problem = "the text is not valid UTF-16";
	memmove(csv->raw, in, csv->raw_count = left);
	return (size_t)(out - csv->chunk);
}

static bool refill(struct csv *csv)
{
	csv->at = csv->chunk;
	csv->end = csv->chunk + (csv->converter ? read_converted(csv) : fread(csv->chunk, 1, CHUNK, csv->file));
	if (ferror(csv->file))
		csv->problem = g_strerror(errno);
	return csv->at < csv->end;
}

static inline int peek(struct csv *csv)
{
	return G_LIKELY(csv->at < csv->end) || refill(csv) ? (unsigned char)*csv->at : EOF;
}

static void read_byte_order_mark(struct csv *csv)
{
	size_t size = refill(csv) ? (size_t)(csv->end - csv->at) : 0;

	if (size >= 3 && memcmp(csv->at, "\xef\xbb\xbf", 3) == 0) {
		csv->at += 3;
	} else if (size >= 2 && (memcmp(csv->at, "\xff\xfe", 2) == 0 || memcmp(csv->at, "\xfe\xff", 2) == 0)) {
		csv->converter = g_iconv_open("UTF-8", "UTF-16");
		memcpy(csv->raw, csv->at, csv->raw_count = size);
		csv->at = csv->end;
	}
}

struct csv *csv_open(const char *path, GError **error)
{
	FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");

	if (!file) {
		message_fail(error, "cannot read %s: %s", path, g_strerror(errno));
		return NULL;
	}
	struct csv *csv = g_new0(struct csv, 1);

	csv->name = path;
	csv->file = file;
	csv->line = 1;
	csv->classes['\r'] = csv->classes['\n'] = LINE_END;
	csv->classes[','] = csv->classes[';'] = csv->classes['\t'] = csv->classes['|'] = SEPARATOR;
	read_byte_order_mark(csv);
	return csv;
}

void csv_close(struct csv *csv)
{
	if (csv->converter)
		g_iconv_close(csv->converter);
	if (csv->file != stdin)
		fclose(csv->file);
	g_free(csv);
}

void csv_fix_separator(struct csv *csv)
{
	for (size_t i = 0; i < sizeof csv->classes; i++)
		if (csv->classes[i] == SEPARATOR && (char)i != csv->first_separator)
			csv->classes[i] = PLAIN;
}

static bool is_blank(const struct csv *csv, int byte)
{
	return byte == ' ' || (byte == '\t' && csv->classes['\t'] == PLAIN);
}

/* These two copy to `out`, which stays below `limit`, and return the new end. */
static char *read_quoted(struct csv *csv, char *out, const char *limit)
{
	for (csv->at++; out < limit && peek(csv) != EOF;) {
		char byte = *csv->at++;

		if (byte == '"' && peek(csv) != '"')
			return out;
		csv->at += byte == '"';
		csv->line += byte == '\n';
		*out++ = byte;
	}
	csv->problem = csv->problem ? csv->problem : "a quotation mark is never closed";
	return out;
}

static char *read_field(struct csv *csv, char *out, const char *limit)
{
	while (is_blank(csv, peek(csv)))
		csv->at++;
	if (peek(csv) == '"')
		out = read_quoted(csv, out, limit);
	const char *unquoted = out;

	while (out < limit && peek(csv) != EOF && csv->classes[(unsigned char)*csv->at] == PLAIN) {
		const char *at = csv->at, *end = at + MIN(csv->end - at, limit - out);

		while (at < end && csv->classes[(unsigned char)*at] == PLAIN)
			*out++ = *at++;
		csv->at = at;
	}
	if (out >= limit && !csv->problem)
		csv->problem = "the row is longer than the limit of 64 KiB";
	while (out > unquoted && is_blank(csv, out[-1]))
		out--;
	return out;
}

/* Returns whether any field holds something. */
static bool read_row(struct csv *csv)
{
	struct csv_row *row = &csv->row;
	char *out = csv->text;
	int next = EOF;

	row->count = 0;
	row->line = csv->line;
	do {
		row->fields[row->count++] = out;
		out = read_field(csv, out, csv->text + CSV_ROW_LIMIT);
		*out++ = '\0';
		next = peek(csv);
		csv->at += next != EOF;
		if (row->count == 1)
			csv->first_separator = (char)next;
		if (row->count == CSV_FIELD_LIMIT)
			csv->problem = "the row has more fields than the limit of 255";
	} while (!csv->problem && next != EOF && csv->classes[next] == SEPARATOR);
	if (next == '\r' && peek(csv) == '\n')
		csv->at++;
	csv->line++;
	row->is_ended = next != EOF;
	return (size_t)(out - csv->text) > row->count;
}

struct csv_row *csv_next(struct csv *csv, GError **error)
{
	bool is_found = false;

	while (!is_found && !csv->problem && peek(csv) != EOF)
		is_found = read_row(csv);
	if (csv->problem)
		message_fail(error, "%s:%" PRIu64 ": %s", csv->name, MAX(csv->row.line, 1), csv->problem);
	return is_found && !csv->problem ? &csv->row : NULL;
}
