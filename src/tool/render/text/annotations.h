/* The part of the text report about what the program recorded through the API: objects, pools and scopes. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/page.h"

bool text_annotations_exist(const struct report *report);
void text_annotations_print(struct page *page, const struct report *report);

/* Prints the scopes in which a leak was allocated. */
void text_annotations_print_leak_scopes(struct page *page, const struct report *report, const struct leak *leak);
