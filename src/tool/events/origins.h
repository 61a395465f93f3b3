/* Resolves the numbers in an event log's context column to functions, using the traces of the same run. */
#pragma once

#include "common/options.h"
#include "tool/events/log.h"

/* `path` is a file of traces or a directory of them. `options` must outlive the result. */
struct origins *origins_load(const char *path, const struct options *options, GError **error);
void origins_free(struct origins *origins);

/* Replaces the number with a text such as "list_new (src/list.c:12)". An unknown number stays, and 0 is removed. */
void origins_name_context(struct origins *origins, struct log_entry *entry);
