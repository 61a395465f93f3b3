/* The steps of report_new(), in their order. Each is named after its file, and only this folder calls them. */
#pragma once

#include "tool/gate/report.h"

void leaks_compare_with_baseline(struct report *report);
void leaks_count_uncertain(struct report *report);
void leaks_collect(struct report *report);
void objects_collect(struct report *report);
void verdict_decide(struct report *report);
void advice_collect(struct report *report);
