/* One screen of `leaktrace top`. */
#pragma once

#include "tool/live/discovery.h"
#include "tool/live/trends.h"
#include "tool/render/shared/page.h"

/* Lines are cut to `columns`. Each table gets at most `rows` rows, or with 0 its share of a screen of `lines`. */
struct top_room {
	unsigned rows, lines, columns;
};

void text_top_print(struct page *page, const struct trends *trends, struct top_room room);

/* `processes` is from discovery_describe_all(). */
void text_top_print_processes(struct page *page, const GPtrArray *processes);
