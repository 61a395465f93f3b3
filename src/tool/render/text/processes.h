/* The parts of the text report that are about processes. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

/* Prints the processes that fail the gate, and why they were gated. With DETAIL=all, it prints every process. */
void text_processes_print(struct page *page, const struct report *report);

/* Prints a line for each process that had no leak check, unless the verdict or an error already mentions it. */
void text_processes_print_unchecked(struct page *page, const struct report *report);
