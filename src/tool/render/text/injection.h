/* The lines of the text report about calls that were made to fail. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

/* Nothing for NULL. `above` is the finding's stack, or NULL. */
void text_injection_print(struct page *page, const struct report *report, const struct injection *injection,
			  const struct stack *above);
