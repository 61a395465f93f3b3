#include "tool/gate/baseline.h"

#include "tool/base/lines.h"

#include <inttypes.h>
#include <string.h>

#define TITLE "leaktrace baseline"
#define LEGEND                                                                                                   \
	"# Known leaks: fingerprint, kind, counts (blocks=any allows any number), functions. 'indirect' counts " \
	"members."
/* That of the files that do not count members. */
#define FORMER_LEGEND "# One known leak a line: fingerprint, kind, counts (blocks=any allows any number), functions."
#define BLANKS " \t"

struct reader {
	struct lines lines;
	struct fingerprints *fingerprints;
	GString *comments; /* since the last entry */
	bool has_legend, has_former_legend;
	struct baseline *written; /* the entries by their functions as written, which may have numbers in them */
};

static bool word_is(const char *at, size_t length, const char *word)
{
	return length == strlen(word) && g_ascii_strncasecmp(at, word, length) == 0;
}

static char *skip(char *at, size_t length)
{
	return at + length + strspn(at + length, BLANKS);
}

static bool read_comment(struct reader *reader, char *line, GError **error)
{
	char *text = skip(line, 1);
	bool is_title = g_ascii_strncasecmp(text, TITLE, strlen(TITLE)) == 0;
	char *rest = is_title ? text + strlen(TITLE) + strspn(text + strlen(TITLE), "," BLANKS) : text;

	if (is_title && g_ascii_strncasecmp(rest, "version", strlen("version")) == 0) {
		const char *version = skip(rest, strlen("version"));

		return g_ascii_string_to_unsigned(version, 10, 1, BASELINE_VERSION, NULL, NULL) ||
		       lines_fail(
			       &reader->lines, error,
			       "the baseline has version '%.20s', and this leaktrace reads up to %d; use a newer one",
			       version, BASELINE_VERSION);
	}
	if (g_ascii_strcasecmp(line, LEGEND) == 0)
		reader->has_legend = true;
	else if (g_ascii_strcasecmp(line, FORMER_LEGEND) == 0)
		reader->has_former_legend = true;
	else
		g_string_append_printf(reader->comments, "%s\n", line);
	return true;
}

static bool read_class(struct reader *reader, char **at, enum baseline_class *class, GError **error)
{
	size_t length = strcspn(*at, BLANKS);
	const char *word = *at;

	*at = skip(*at, length);
	for (enum leak_kind kind = 0; kind < LEAK_KINDS; kind++) {
		*class = baseline_class_of(kind);
		if (word_is(word, length, leak_kind_names[kind]) || word_is(word, length, baseline_class_name(*class)))
			return true;
	}
	for (*class = CLASS_FAULT; *class < BASELINE_CLASSES; ++*class)
		if (word_is(word, length, baseline_class_name(*class)))
			return true;
	return lines_fail(
		&reader->lines, error,
		"expected the kind (lost, possible, reachable, fault, descriptor, stream, mapping, thread or child) "
		"but found '%.*s'; an entry reads 'lost blocks=1 bytes=16 function < caller'",
		(int)MIN(length, 40), word);
}

static bool starts_with_count(char *at, const char *name)
{
	return g_ascii_strncasecmp(at, name, strlen(name)) == 0 && *skip(at, strlen(name)) == '=';
}

/* Reads "NAME=COUNT" if it comes next. */
static bool read_count(struct reader *reader, char **at, const char *name, uint64_t *count, GError **error)
{
	if (!starts_with_count(*at, name))
		return true;
	char *value = skip(skip(*at, strlen(name)), 1);
	size_t length = strcspn(value, BLANKS);
	g_autofree char *text = g_strndup(value, length);

	*at = skip(value, length);
	*count = BASELINE_ANY;
	return word_is(text, length, "any") || word_is(text, length, "*") ||
	       g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, count, NULL) ||
	       lines_fail(&reader->lines, error, "%s takes a whole number or 'any', not '%.40s'", name, text);
}

static bool read_amount(struct reader *reader, char **at, struct trace_amount *amount, GError **error)
{
	*amount = (struct trace_amount){ .bytes = BASELINE_ANY };
	if (!read_count(reader, at, "bytes", &amount->bytes, error))
		return false;
	bool has_blocks = starts_with_count(*at, "blocks");

	if (!read_count(reader, at, "blocks", &amount->blocks, error) ||
	    !read_count(reader, at, "bytes", &amount->bytes, error))
		return false;
	return has_blocks ||
	       lines_fail(&reader->lines, error, "expected blocks=NUMBER or blocks=any, but found '%.40s'", *at);
}

/* Reduces each run of blanks to one. */
static char *normalise_functions(const char *text)
{
	g_auto(GStrv) words = g_strsplit_set(text, BLANKS, -1);
	GString *functions = g_string_new(NULL);

	for (char **word = words; *word; word++)
		if (**word)
			g_string_append_printf(functions, "%s%s", functions->len ? " " : "", *word);
	return g_string_free(functions, false);
}

static char *cut_comment(char *line)
{
	char *comment = strchr(line, '#');
	char *copy = g_strdup(comment);

	if (comment)
		*comment = '\0';
	return copy;
}

/* A merge may leave two lines for one site; the larger counts hold. */
static void store(struct reader *reader, struct baseline_entry *entry, struct trace_amount amount, const char *comment)
{
	entry->amount.blocks = MAX(entry->amount.blocks, amount.blocks);
	entry->amount.bytes = MAX(entry->amount.bytes, amount.bytes);
	if (!entry->comment_after)
		entry->comment_after = g_strdup(comment);
	if (reader->comments->len && !entry->comments_before) {
		entry->comments_before = g_strdup(reader->comments->str);
		g_string_truncate(reader->comments, 0);
	}
}

static bool read_entry(struct reader *reader, char *at, GError **error)
{
	g_autofree char *comment = cut_comment(at);
	enum baseline_class class = CLASS_LOST;
	struct trace_amount amount;

	if (g_str_has_prefix(at, "<<<<<<<") || g_str_has_prefix(at, "=======") || g_str_has_prefix(at, ">>>>>>>"))
		return lines_fail(
			&reader->lines, error,
			"a merge conflict is unresolved; delete the markers and keep the lines of both sides");
	/* The fingerprint follows from the functions: it is there to sort by and to search for. */
	if (strspn(at, "0123456789abcdefABCDEF") == FINGERPRINT_DIGITS)
		at = skip(at, FINGERPRINT_DIGITS);
	bool counts_members = word_is(at, strcspn(at, BLANKS), leak_kind_names[LEAK_INDIRECT]);

	if (!read_class(reader, &at, &class, error) || !read_amount(reader, &at, &amount, error))
		return false;
	g_autofree char *functions = normalise_functions(at);

	if (!*functions)
		return lines_fail(&reader->lines, error,
				  "the entry ends before its functions, as in 'function < caller'");
	struct baseline_entry *entry =
		baseline_enter(reader->written, fingerprints_of_functions(reader->fingerprints, functions), class);

	store(reader, entry, amount, comment);
	if (counts_members)
		entry->members.blocks = MAX(entry->members.blocks, amount.blocks);
	return true;
}

static uint64_t add_counts(uint64_t left, uint64_t right)
{
	return left == BASELINE_ANY || right == BASELINE_ANY ? BASELINE_ANY : MIN(left + right, INT64_MAX);
}

static void append_text(char **text, const char *more, const char *separator)
{
	g_autofree char *former = *text;

	*text = former && more ? g_strconcat(former, separator, more, NULL) : g_strdup(former ? former : more);
}

/* Earlier releases kept the numbers in generated names. Sites that differ only in those are now one, and add up. */
static struct baseline *without_numbers(const struct reader *reader)
{
	struct baseline *baseline = baseline_new();

	for (unsigned i = 0; i < reader->written->entries->len; i++) {
		const struct baseline_entry *written = reader->written->entries->pdata[i];
		g_autofree char *functions = fingerprints_drop_numbers(written->fingerprint->functions);
		struct baseline_entry *entry = baseline_enter(
			baseline, fingerprints_of_functions(reader->fingerprints, functions), written->class);

		entry->amount.blocks = add_counts(entry->amount.blocks, written->amount.blocks);
		entry->amount.bytes = add_counts(entry->amount.bytes, written->amount.bytes);
		entry->members.blocks = add_counts(entry->members.blocks, written->members.blocks);
		entry->lacks_members = !reader->has_legend || reader->has_former_legend;
		append_text(&entry->comments_before, written->comments_before, "");
		append_text(&entry->comment_after, written->comment_after, " ");
	}
	baseline->closing_comments = g_strdup(reader->comments->str);
	return baseline;
}

struct baseline *baseline_read(const char *path, struct fingerprints *fingerprints, GError **error)
{
	g_autoptr(GString) comments = g_string_new(NULL);
	struct reader reader = { .written = baseline_new(), .fingerprints = fingerprints, .comments = comments };
	bool read = lines_open(&reader.lines, path, "the baseline", error);

	for (char *line; read && (line = lines_next(&reader.lines));)
		read = *line == '#' ? read_comment(&reader, line, error) : read_entry(&reader, line, error);
	struct baseline *baseline = read ? without_numbers(&reader) : NULL;

	lines_close(&reader.lines);
	baseline_free(reader.written);
	return baseline;
}

static int by_line(const void *first, const void *second)
{
	const struct baseline_entry *left = *(void *const *)first, *right = *(void *const *)second;
	int order = strcmp(left->fingerprint->digits, right->fingerprint->digits);

	return order ? order : (int)left->class - (int)right->class;
}

static void write_entry(FILE *out, const struct baseline_entry *entry)
{
	bool has_bytes = entry->class < CLASS_FAULT || entry->amount.bytes;

	fprintf(out, "%s%s %s", entry->comments_before ? entry->comments_before : "", entry->fingerprint->digits,
		baseline_class_name(entry->class));
	if (entry->amount.blocks == BASELINE_ANY)
		fputs(" blocks=any", out);
	else
		fprintf(out, " blocks=%" PRIu64, entry->amount.blocks);
	if (entry->amount.blocks != BASELINE_ANY && entry->amount.bytes != BASELINE_ANY && has_bytes)
		fprintf(out, " bytes=%" PRIu64, entry->amount.bytes);
	fprintf(out, " %s%s%s\n", entry->fingerprint->functions, entry->comment_after ? " " : "",
		entry->comment_after ? entry->comment_after : "");
	/* To earlier releases this is a second line for the site, whose smaller counts change nothing. */
	if (entry->members.blocks && entry->amount.blocks != BASELINE_ANY)
		fprintf(out, "%s %s blocks=%" PRIu64 " bytes=%" PRIu64 " %s\n", entry->fingerprint->digits,
			leak_kind_names[LEAK_INDIRECT], entry->members.blocks, entry->members.bytes,
			entry->fingerprint->functions);
}

/* Sorting by hash scatters the lines that two branches add, so that they rarely conflict. */
void baseline_write(FILE *out, const void *baseline)
{
	const struct baseline *self = baseline;
	int version = 1;

	for (unsigned i = 0; i < self->entries->len; i++)
		if (((const struct baseline_entry *)self->entries->pdata[i])->class >= CLASS_FAULT)
			version = BASELINE_VERSION;
	g_ptr_array_sort(self->entries, by_line);
	fprintf(out, "# " TITLE ", version %d\n" LEGEND "\n", version);
	for (unsigned i = 0; i < self->entries->len; i++)
		write_entry(out, self->entries->pdata[i]);
	fputs(self->closing_comments ? self->closing_comments : "", out);
}
