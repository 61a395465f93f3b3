/* The first part of the text report: heap errors and leaks with their stacks. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

/* The leaks that get a heading of their own, most urgent first; an indirect leak goes with what it hangs from. */
GPtrArray *text_findings_causes(const struct report *report);

/* Whether errors are listed. */
bool text_findings_has_errors(const struct report *report);

void text_findings_print(struct page *page, const struct report *report, const GPtrArray *causes);
