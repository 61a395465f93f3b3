/* The cards about memory that is no finding: what made up a peak that fails the gate, and who holds what is left. */
#pragma once

#include "tool/render/html/card.h"

void html_usage_add_peak(struct html_writer *writer);

/* Returns the total and the roots. */
json_t *html_usage_add_retention(struct html_writer *writer);
