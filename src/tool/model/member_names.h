/* Names the members through which a path of `why` leads, by following the types from the global at its root. */
#pragma once

#include "tool/model/model.h"

struct member_names *member_names_new(const struct model *model);
void member_names_free(struct member_names *names);

/*
 * Call for each retention node, a parent before its children. Returns the expression for the pointer to its first
 * block, such as "server->sessions[]", or NULL if the debug information does not tell. It belongs to the model.
 */
const char *member_names_add(struct member_names *names, const struct retention_node *node);
