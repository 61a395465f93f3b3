#include "tool/base/message.h"

#include "common/options.h"

#include <stdio.h>

bool message_fail(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error, g_error_new_valist(g_quark_from_static_string("leaktrace"), 0, format, arguments));
	va_end(arguments);
	return false;
}

void message_print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *printable = message_printable(text);

	va_end(arguments);
	fprintf(stderr, "leaktrace: %s\n", printable);
}

int message_refuse(const GError *error)
{
	message_print("%s", error->message);
	return STATUS_UNCHECKED;
}

static bool is_harmful(gunichar letter)
{
	bool reorders = (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);

	return letter < ' ' || (letter >= 0x7f && letter < 0xa0) || letter == 0xfffe || letter == 0xffff || reorders;
}

char *message_printable(const char *text)
{
	char *copy = g_utf8_make_valid(text, -1), *out = copy;

	for (const char *at = copy; *at;) {
		const char *next = g_utf8_next_char(at);

		if (is_harmful(g_utf8_get_char(at))) {
			*out++ = '?';
			at = next;
		}
		while (at < next)
			*out++ = *at++;
	}
	*out = '\0';
	return copy;
}
