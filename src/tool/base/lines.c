#include "tool/base/lines.h"

#include "tool/base/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool starts_with(const char *bytes, size_t size, const char *mark)
{
	return size >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

/* PowerShell and Notepad save UTF-16 with a byte order mark. */
static char *decode(const char *bytes, size_t *size)
{
	if (starts_with(bytes, *size, "\xff\xfe") || starts_with(bytes, *size, "\xfe\xff"))
		return g_convert(bytes, (gssize)*size, "UTF-8", "UTF-16", NULL, size, NULL);
	char *text = g_malloc0(*size + 1);

	return memcpy(text, bytes, *size);
}

static size_t ending_length(const char *end)
{
	if (!*end)
		return 0;
	return end[0] == '\r' && end[1] == '\n' ? 2 : 1;
}

static bool check_lines(struct lines *lines, size_t size, GError **error)
{
	for (const char *at = lines->text; at < lines->text + size;) {
		size_t length = strcspn(at, "\r\n");

		lines->number++;
		if (length > LINES_LINE_LIMIT)
			return lines_fail(lines, error, "the line is longer than the limit of 64 KiB");
		at += length;
		if (!*at && at < lines->text + size)
			return lines_fail(lines, error, "this is not a text file: it holds a NUL byte");
		at += ending_length(at);
	}
	lines->number = 0;
	return true;
}

bool lines_over(struct lines *lines, const char *name, const char *bytes, size_t size, GError **error)
{
	*lines = (struct lines){ .name = name, .text = decode(bytes, &size) };
	lines->rest = lines->text;
	if (!lines->text)
		return message_fail(error, "%s:1: the file starts like UTF-16 but is not; save it as UTF-8", name);
	return check_lines(lines, size, error);
}

bool lines_open(struct lines *lines, const char *path, const char *what, GError **error)
{
	g_autoptr(GString) bytes = g_string_new(NULL);
	FILE *file = fopen(path, "re");
	char piece[1 << 16];

	*lines = (struct lines){ 0 };
	if (!file)
		return message_fail(error, "cannot read %s %s: %s", what, path, g_strerror(errno));
	while (bytes->len <= LINES_FILE_LIMIT && !feof(file) && !ferror(file))
		g_string_append_len(bytes, piece, (gssize)fread(piece, 1, sizeof piece, file));
	int cause = ferror(file) ? errno : 0;

	fclose(file);
	if (cause)
		return message_fail(error, "cannot read %s %s: %s", what, path, g_strerror(cause));
	if (bytes->len > LINES_FILE_LIMIT)
		return message_fail(error, "cannot read %s %s: it is larger than the limit of 64 MiB", what, path);
	return lines_over(lines, path, bytes->str, bytes->len, error);
}

void lines_close(struct lines *lines)
{
	g_clear_pointer(&lines->text, g_free);
}

/* Whitespace includes the no-break space of pasted text, and the byte order mark of a file or a concatenated part. */
static char *trim(char *line)
{
	static const char *const blanks[] = { " ", "\t", "\f", "\v", "\xc2\xa0", "\xef\xbb\xbf" };
	size_t length = strlen(line);

	for (size_t i = 0; i < G_N_ELEMENTS(blanks);) {
		size_t width = strlen(blanks[i]);
		bool leads = starts_with(line, length, blanks[i]);

		if (leads || (length >= width && memcmp(line + length - width, blanks[i], width) == 0)) {
			line += leads ? width : 0;
			length -= width;
			i = 0;
		} else {
			i++;
		}
	}
	line[length] = '\0';
	return line;
}

char *lines_next(struct lines *lines)
{
	while (*lines->rest) {
		char *line = lines->rest, *end = line + strcspn(line, "\r\n");

		lines->rest = end + ending_length(end);
		lines->number++;
		*end = '\0';
		line = trim(line);
		if (*line)
			return line;
	}
	return NULL;
}

bool lines_fail(const struct lines *lines, GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return message_fail(error, "%s:%u: %s", lines->name, lines->number, cause);
}
