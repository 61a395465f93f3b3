/* The part of the text report that speaks in the program's own terms: objects, pools and scopes. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

bool text_annotations_exist(const struct report *report);
void text_annotations_print(struct page *page, const struct report *report);

/* The lines of a leak that say in which scopes it was born. */
void text_annotations_print_leak_scopes(struct page *page, const struct report *report, const struct leak *leak);
