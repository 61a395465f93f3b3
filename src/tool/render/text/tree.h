/* A calling-context tree as indented text. */
#pragma once

#include "tool/model/tree.h"
#include "tool/render/shared/page.h"

/* Branches with less than `min_percent` of the total are summed up in one line. */
void text_tree_print(struct page *page, const struct tree *tree, const struct tree_request *request,
		     double min_percent);
