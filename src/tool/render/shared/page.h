/*
 * Writes styled text for a terminal or a file. Control characters are replaced, so a format must not contain a newline.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_BAD, STYLE_WARNING, STYLE_GOOD, STYLE_PLACE };

struct page {
	FILE *out;
	bool colour;
	bool written;         /* something has been printed */
	bool wants_gap;       /* a blank line goes before the next text */
	uint64_t failed_call; /* the key of the call that failed before the last finding, or 0 */
};

/* Whether it is a terminal that can show colour, and NO_COLOR is not set. */
bool page_wants_colour(int descriptor);

struct page page_for_standard_output(void);

G_GNUC_PRINTF(3, 4) void page_print(struct page *page, enum style style, const char *format, ...);

/* The same, and ends the line. */
G_GNUC_PRINTF(3, 4) void page_line(struct page *page, enum style style, const char *format, ...);
void page_end_line(struct page *page);

/* The width of a text on a terminal, and the number of spaces that pad it to `columns`. */
int page_width(const char *text);
int page_padding(const char *text, int columns);

/* Puts one blank line between what came before and what comes next, if there are both. */
void page_gap(struct page *page);
