#include "common/text.h"

#include <stdarg.h>
#include <string.h>

struct text text_over(char *buffer, size_t capacity)
{
	buffer[0] = '\0';
	return (struct text){ .data = buffer, .capacity = capacity };
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
	size_t room = text->capacity - 1 - text->length;

	if (count > room) {
		count = room;
		text->cut = true;
	}
	memcpy(text->data + text->length, bytes, count);
	text->length += count;
	text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

static void add_number(struct text *text, uint64_t number, unsigned base)
{
	char digits[20];
	size_t first = sizeof digits;

	do {
		digits[--first] = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	text_add_bytes(text, digits + first, sizeof digits - first);
}

static void add_signed(struct text *text, int64_t number)
{
	if (number < 0)
		text_add(text, "-");
	add_number(text, number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
}

void text_format(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	for (const char *at = format; *at; at++) {
		if (*at != '%' || *++at == '%') {
			text_add_bytes(text, at, 1);
			continue;
		}
		bool wide = *at == 'l' || *at == 'z';

		at += wide;
		if (*at == 's') {
			text_add(text, va_arg(arguments, const char *));
		} else if (*at == '.') {
			size_t count = (size_t)va_arg(arguments, int);

			text_add_bytes(text, va_arg(arguments, const char *), count);
			at += 2;
		} else if (*at == 'c') {
			char letter = (char)va_arg(arguments, int);

			text_add_bytes(text, &letter, 1);
		} else if (*at == 'd') {
			add_signed(text, wide ? va_arg(arguments, long) : va_arg(arguments, int));
		} else {
			add_number(text, wide ? va_arg(arguments, unsigned long) : va_arg(arguments, unsigned),
				   *at == 'x' ? 16 : 10);
		}
	}
	va_end(arguments);
}

void text_add_printable(struct text *text, const char *string, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		unsigned char byte = (unsigned char)string[i];

		text_add_bytes(text, byte < ' ' || byte == 0x7f ? "?" : string + i, 1);
	}
}

void text_add_pattern(struct text *text, const char *pattern, size_t count, int pid, const char *executable)
{
	const char *slash = strrchr(executable, '/');

	for (size_t i = 0; i < count; i++) {
		int letter = pattern[i] == '%' && i + 1 < count ? pattern[i + 1] : 0;

		if (letter == 'p')
			add_signed(text, pid);
		else if (letter == 'e')
			text_add(text, slash ? slash + 1 : executable);
		else
			text_add_bytes(text, pattern + i, 1);
		i += letter == 'p' || letter == 'e' || letter == '%';
	}
}
