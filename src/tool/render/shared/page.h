/* Text for people. Whatever is printed is first made harmless to a terminal, so a format has no line breaks. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_BAD, STYLE_WARNING, STYLE_GOOD, STYLE_PLACE };

struct page {
	FILE *out;
	bool colour;
	bool written;   /* anything at all */
	bool wants_gap; /* before the next text */
};

/* Whether it is a terminal that can show colour, and NO_COLOR is not set. */
bool page_wants_colour(int descriptor);

struct page page_for_standard_output(void);

G_GNUC_PRINTF(3, 4) void page_print(struct page *page, enum style style, const char *format, ...);

/* The same, and ends the line. */
G_GNUC_PRINTF(3, 4) void page_line(struct page *page, enum style style, const char *format, ...);
void page_end_line(struct page *page);

/* The columns that a text takes on a terminal, and the blanks that fill it up to `columns`. */
int page_width(const char *text);
int page_padding(const char *text, int columns);

/* Puts one blank line between what came before and what comes next, if there are both. */
void page_gap(struct page *page);
