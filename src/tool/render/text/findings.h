/* The first part of the text report: errors, leaks and resources with their stacks. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

/*
 * The leaks that get their own heading: gated ones first, then by size. An indirect leak is listed under the leak that
 * retains it.
 */
GPtrArray *text_findings_causes(const struct report *report);

/* Whether errors are listed. */
bool text_findings_has_errors(const struct report *report);

void text_findings_print(struct page *page, const struct report *report, const GPtrArray *causes);
