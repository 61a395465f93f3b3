/* Prints the memory in use: what retains it, and what grew. Lists end after `limit` entries. */
#pragma once

#include "tool/model/growth.h"
#include "tool/model/retention.h"
#include "tool/render/shared/page.h"

/* `brief` is as for text_stack_print(). */
struct usage_style {
	unsigned limit;
	bool brief;
};

void text_usage_print_retention(struct page *page, const struct retention *retention, struct usage_style style);
void text_usage_print_growth(struct page *page, const struct growth *growth, enum measure measure,
			     struct usage_style style);

/* Prints the contexts with the most live memory, which is all that is known of a process without a leak check. */
void text_usage_print_largest(struct page *page, const struct model *model, struct usage_style style);
