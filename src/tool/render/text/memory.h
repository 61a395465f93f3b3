/* Prints the resident set of a running process, how it has changed, and what grows steadily. */
#pragma once

#include "tool/model/forecast.h"
#include "tool/render/text/usage.h"

/* Both of those, and the largest holders of mappings, threads and descriptors; nothing for other processes' traces. */
void text_memory_print(struct page *page, const struct model *model, struct usage_style style);

/* For `diff`: the parts, the resources that changed, and the newer pins. */
void text_memory_print_change(struct page *page, const struct model *older, const struct model *newer,
			      struct usage_style style);

/* For `watch`. The model has the last reading. */
void text_memory_print_forecast(struct page *page, const struct model *model, const struct forecast *forecast,
				struct usage_style style);
