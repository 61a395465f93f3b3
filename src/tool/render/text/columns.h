/* A table for a terminal, with columns as wide as their cells. The first row is its heading. */
#pragma once

#include "tool/render/shared/page.h"

struct columns;

/* The first `text_count` columns are set flush left, and the rest, for numbers, flush right. */
struct columns *columns_new(unsigned text_count);

G_GNUC_NULL_TERMINATED void columns_add_row(struct columns *columns, ...);

/* A line below the last row that takes no part in the columns. */
void columns_add_remark(struct columns *columns, const char *remark);

/* Prints the table after a gap, and frees it. */
void columns_finish(struct columns *columns, struct page *page);
