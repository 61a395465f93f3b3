/* The part of a page about the resident set, which assets/memory.js draws. */
#pragma once

#include "tool/model/memory.h"
#include "tool/render/html/card.h"

/* Adds the cards of the pins, and returns the table of the parts; null if they are not known. `before` may be NULL. */
json_t *html_memory_add(struct html_writer *writer, const struct model *model, const struct trace_memory *before);

/* Adds the cards of the mappings, threads and descriptors. */
void html_memory_add_resources(struct html_writer *writer, const struct model *model);

/* A card in `list` with the row's stack. */
struct card html_memory_new_card(struct html_writer *writer, const char *list, const struct memory_row *row,
				 enum tone tone, const char *figure);
