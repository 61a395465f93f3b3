#include "tool/render/shared/xml.h"

#include "tool/base/message.h"

char *xml_escape(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line; line++) {
		g_autofree char *printable = message_printable(*line);

		g_free(*line);
		*line = g_markup_escape_text(printable, -1);
	}
	return g_strjoinv("\n", lines);
}

void xml_element(FILE *out, int level, const char *name, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *escaped = xml_escape(text);

	va_end(arguments);
	fprintf(out, "%*s<%s>%s</%s>\n", 2 * level, "", name, escaped, name);
}
