/* The parts of the text report that are about processes. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

/* Those that fail the gate and why they were gated; with DETAIL=all, every one. */
void text_processes_print(struct page *page, const struct report *report);

/* A line for each that had no leak check, but for those that the verdict or an error speaks of. */
void text_processes_print_unchecked(struct page *page, const struct report *report);
