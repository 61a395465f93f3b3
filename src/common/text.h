/*
 * Builds text in a buffer that the caller owns. It neither allocates nor uses stdio, so the runtime may call it
 * anywhere. The text always ends in a NUL; what does not fit is dropped, and `cut` says so.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text {
	char *data;
	size_t length;
	size_t capacity;
	bool cut;
};

struct text text_over(char *buffer, size_t capacity);
#define TEXT_OVER(array) text_over(array, sizeof(array))

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t count);

/* Supports %s, %.*s, %c, %d, %u, %x and %%. The integer conversions also take an l or z. */
__attribute__((format(printf, 2, 3))) void text_format(struct text *text, const char *format, ...);

/* Adds an untrusted string, with each control character replaced by '?', so that it cannot control a terminal. */
void text_add_printable(struct text *text, const char *string, size_t count);

/* Adds a file name pattern with %p as the process id, %e as the executable's name and %% as a percent sign. */
void text_add_pattern(struct text *text, const char *pattern, size_t count, int pid, const char *executable);
