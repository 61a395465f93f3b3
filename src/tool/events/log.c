#include "tool/events/log.h"

#include "tool/base/message.h"
#include "tool/base/wording.h"

#include <inttypes.h>

/* How many rows of titles and remarks may stand above the header. */
enum { TITLE_LIMIT = 50, ABSENT = -1 };

static const enum log_column needed[] = { COLUMN_EVENT, COLUMN_TYPE, COLUMN_BYTES, COLUMN_POOLED };

struct reader {
	const char *path;
	char **names; /* of the columns */
	int positions[LOG_COLUMNS];
	unsigned width; /* of the header, without empty fields at its end */
	struct csv_row *row;
};

enum log_event log_event_named(const char *name)
{
	enum log_event event = 0;

	while (event < LOG_EVENTS &&
	       ((*name | 0x20) != *log_event_names[event] || g_ascii_strcasecmp(name, log_event_names[event]) != 0))
		event++;
	return event;
}

/* Returns whether the row is a header. */
static bool find_columns(struct reader *reader)
{
	const struct csv_row *row = reader->row;

	for (enum log_column column = 0; column < LOG_COLUMNS; column++)
		reader->positions[column] = ABSENT;
	for (unsigned i = 0; i < row->count; i++) {
		g_autofree char *name = g_strdelimit(g_strstrip(g_ascii_strdown(row->fields[i], -1)), " -", '_');

		reader->width = *name ? i + 1 : reader->width;
		for (enum log_column column = 0; column < LOG_COLUMNS; column++)
			if (g_str_equal(name, reader->names[column]) && reader->positions[column] == ABSENT)
				reader->positions[column] = (int)i;
	}
	return reader->positions[COLUMN_EVENT] != ABSENT;
}

static bool read_header(struct reader *reader, struct csv *csv, GError **error)
{
	bool is_found = false;

	for (int i = 0; !is_found && i < TITLE_LIMIT && (reader->row = csv_next(csv, error)); i++)
		is_found = find_columns(reader);
	if (!is_found)
		return !*error &&
		       message_fail(error, "%s is not an event log: no header with a column `event` was found",
				    reader->path);
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
		if (reader->positions[needed[i]] == ABSENT)
			return message_fail(error, "%s:%" PRIu64 ": the header lacks the column `%s`", reader->path,
					    reader->row->line, reader->names[needed[i]]);
	csv_fix_separator(csv);
	return true;
}

static bool refuse(const struct reader *reader, const struct log_entry *entry, enum log_column column,
		   const char *expected, GError **error)
{
	return message_fail(error, "%s:%" PRIu64 ": %s: '%.40s' is not %s", reader->path, reader->row->line,
			    reader->names[column], entry->cells[column], expected);
}

/* These are whole numbers, so punctuation before three digits can only be a thousands separator. */
static bool parse_formatted(const char *text, uint64_t *number)
{
	static GRegex *pattern;
	g_autoptr(GMatchInfo) match = NULL;

	if (!pattern)
		pattern = g_regex_new("^\\s*([1-9]\\d{0,2}(?:(?:[,.' ]|\xc2\xa0|\xe2\x80[\xaf\x99])\\d{3})+|\\d+)"
				      "(?:[.,]0{1,2})?\\s*$",
				      G_REGEX_RAW, 0, NULL);
	if (!g_regex_match(pattern, text, 0, &match))
		return false;
	g_autofree char *whole = g_match_info_fetch(match, 1);

	*number = 0;
	for (const char *at = whole; *at; at++)
		if (g_ascii_isdigit(*at) &&
		    !(g_uint64_checked_mul(number, *number, 10) && g_uint64_checked_add(number, *number, *at - '0')))
			return false;
	return true;
}

static bool parse_number(const char *text, uint64_t *number)
{
	size_t length = 0;
	uint64_t value = 0;

	while (length < 19 && text[length] >= '0' && text[length] <= '9')
		value = 10 * value + (uint64_t)(text[length++] - '0');
	*number = value;
	return !text[length] || parse_formatted(text, number);
}

static bool parse_flag(const char *text, bool *flag)
{
	static const char *const words[] = { "false", "true", "no", "yes" };
	uint64_t number = 0;

	for (size_t i = 0; g_ascii_isalpha(*text) && i < G_N_ELEMENTS(words); i++)
		if (g_ascii_strcasecmp(text, words[i]) == 0)
			return *flag = i % 2, true;
	bool is_number = parse_number(text, &number);

	*flag = number;
	return is_number && number <= 1;
}

/* A spreadsheet rounds long numbers to 1.23457E+11, which will do for a sampled size. */
static uint64_t approximately(const char *text)
{
	uint64_t number = 0;

	if (parse_number(text, &number))
		return number;
	g_autofree char *pointed = g_strdelimit(g_strdup(text), ",", '.');
	double value = g_ascii_strtod(pointed, NULL);

	return value > 0 && value < 0x1p63 ? (uint64_t)value : 0;
}

static void take_cells(const struct reader *reader, struct log_entry *entry)
{
	for (enum log_column column = 0; column < LOG_COLUMNS; column++) {
		int position = reader->positions[column];
		const char *cell = (unsigned)position < reader->row->count ? reader->row->fields[position] : "";

		entry->cells[column] = cell + (*cell == '\'' && event_format_needs_apostrophe(cell + 1));
	}
}

static bool parse_entry(const struct reader *reader, struct log_entry *entry, GError **error)
{
	const struct csv_row *row = reader->row;
	unsigned count = row->count;

	while (count > reader->width && !*row->fields[count - 1])
		count--;
	if (count != reader->width)
		return message_fail(error, "%s:%" PRIu64 ": the row has %s and the header has %u%s", reader->path,
				    row->line, COUNT(count, "field"), reader->width,
				    row->is_ended ? "" : "; the file is cut off");
	if (entry->event == LOG_EVENTS)
		return refuse(reader, entry, COLUMN_EVENT, "the name of an event", error);
	if (!*entry->cells[COLUMN_BYTES] || !parse_number(entry->cells[COLUMN_BYTES], &entry->bytes))
		return refuse(reader, entry, COLUMN_BYTES, "a whole number; save the column without rounding", error);
	if (!parse_flag(entry->cells[COLUMN_POOLED], &entry->is_pooled))
		return refuse(reader, entry, COLUMN_POOLED, "0 or 1", error);
	entry->heap_peak = approximately(entry->cells[COLUMN_HEAP_PEAK]);
	entry->resident = approximately(entry->cells[COLUMN_RESIDENT]);
	return true;
}

static void read_entries(struct reader *reader, struct csv *csv, log_visitor *visit, void *data, GError **error)
{
	struct log_entry entry;

	while ((reader->row = csv_next(csv, error))) {
		take_cells(reader, &entry);
		entry.event = log_event_named(entry.cells[COLUMN_EVENT]);
		/* Logs that were joined with cat repeat the header. */
		if (entry.event == LOG_EVENTS && g_ascii_strcasecmp(entry.cells[COLUMN_EVENT], "event") == 0)
			continue;
		if (!parse_entry(reader, &entry, error))
			return;
		visit(&entry, data);
	}
}

bool log_read(const char *path, log_visitor *visit, void *data, GError **error)
{
	g_auto(GStrv) names = g_strsplit_set(EVENT_LOG_HEADER, ",\r", -1);
	struct reader reader = { path, names };
	struct csv *csv = csv_open(path, error);

	if (!csv)
		return false;
	if (read_header(&reader, csv, error))
		read_entries(&reader, csv, visit, data, error);
	csv_close(csv);
	return !*error;
}

static void write_cell(FILE *out, const char *cell, bool for_terminal)
{
	static char field[EVENT_TEXT_SIZE(CSV_ROW_LIMIT) + 1];
	char *end = event_format_text(field, cell);

	*end = '\0';

	g_autofree char *printable = for_terminal ? message_printable(field) : NULL;

	fputs_unlocked(printable ? printable : field, out);
}

void log_write(FILE *out, const struct log_entry *entry, bool for_terminal)
{
	for (enum log_column column = 0; column < LOG_COLUMNS; column++) {
		write_cell(out, column == COLUMN_EVENT ? log_event_names[entry->event] : entry->cells[column],
			   for_terminal);
		fputs_unlocked(column + 1 < LOG_COLUMNS ? "," : "\r\n", out);
	}
}
