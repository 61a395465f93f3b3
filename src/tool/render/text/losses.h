/* Where a leak was lost, in the text report. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

/* Prints nothing unless `explain` has looked for that. */
void text_losses_print(struct page *page, const struct report *report, const struct leak *leak);

/* Names the command that finds this out, if a leak fails the gate and has not been explained. */
void text_losses_suggest(struct page *page, const struct report *report);
