/* A table for a terminal, with columns as wide as their cells. The first row is its heading. */
#pragma once

#include "tool/render/shared/page.h"

struct columns;

/* The first `text_count` columns are left-aligned. The rest, for numbers, are right-aligned. */
struct columns *columns_new(unsigned text_count);

G_GNUC_NULL_TERMINATED void columns_add_row(struct columns *columns, ...);

/* Adds a line below the last row. It does not affect the column widths. */
void columns_add_remark(struct columns *columns, const char *remark);

/* Prints the table after a gap, and frees it. */
void columns_finish(struct columns *columns, struct page *page);
