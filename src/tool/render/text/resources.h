/* The parts of the text report about crashes and resources. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

void text_resources_print_crashes(struct page *page, const struct report *report);

/* Whether a finding is listed: what the baseline covers is only with DETAIL=all. */
bool text_resources_lists(const struct report *report, const struct resource_finding *finding);
bool text_resources_exist(const struct report *report);
void text_resources_print(struct page *page, const struct report *report);

/* The lines of the totals, one for each kind that was tracked. */
void text_resources_print_totals(struct page *page, const struct report *report);
