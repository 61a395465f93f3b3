/* One screen of `leaktrace top`. */
#pragma once

#include "tool/live/watch.h"
#include "tool/render/shared/page.h"

/* The lines that a screen has besides the rows of its two tables. */
enum { TOP_FIXED_LINES = 8 };

/* Each table gets at most `rows` rows, and lines are cut to `columns`. */
void text_top_print(struct page *page, const struct watch *watch, unsigned rows, unsigned columns);
