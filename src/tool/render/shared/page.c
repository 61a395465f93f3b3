#include "tool/render/shared/page.h"

#include "tool/base/message.h"

#include <unistd.h>

bool page_wants_colour(int descriptor)
{
	const char *refusal = g_getenv("NO_COLOR");

	return isatty(descriptor) && !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

struct page page_for_standard_output(void)
{
	return (struct page){ .out = stdout, .colour = page_wants_colour(STDOUT_FILENO) };
}

G_GNUC_PRINTF(3, 0) static void print(struct page *page, enum style style, const char *format, va_list arguments)
{
	static const char *const codes[] = { [STYLE_BOLD] = "1",       [STYLE_DIM] = "2",     [STYLE_BAD] = "1;31",
					     [STYLE_WARNING] = "1;33", [STYLE_GOOD] = "1;32", [STYLE_PLACE] = "36" };
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *printable = message_printable(text);

	if (page->wants_gap)
		page_end_line(page);
	page->wants_gap = false;
	page->written = true;
	if (page->colour && style != STYLE_PLAIN)
		fprintf(page->out, "\033[%sm%s\033[0m", codes[style], printable);
	else
		fputs(printable, page->out);
}

void page_print(struct page *page, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(page, style, format, arguments);
	va_end(arguments);
}

void page_line(struct page *page, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(page, style, format, arguments);
	va_end(arguments);
	page_end_line(page);
}

void page_end_line(struct page *page)
{
	fputc('\n', page->out);
}

void page_gap(struct page *page)
{
	page->wants_gap = page->written;
}

int page_width(const char *text)
{
	g_autofree char *printable = message_printable(text);
	int width = 0;

	for (const char *at = printable; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
	}
	return width;
}

int page_padding(const char *text, int columns)
{
	int width = page_width(text);

	return MAX(columns - width, 0);
}
