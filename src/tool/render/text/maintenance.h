/* The part of the text report that helps to keep suppression files and the baseline up to date. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

/* Prints a suppression for each error, and for each of the leaks in `causes`. */
void text_maintenance_print_entries(struct page *page, const struct report *report, const GPtrArray *causes);

/* Prints the fixed leaks, and the used and unused suppressions if they were asked for. */
void text_maintenance_print(struct page *page, const struct report *report);
