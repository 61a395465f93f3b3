/* Gives the numbers in an event log's context column their meaning, from the traces of the same run. */
#pragma once

#include "common/options.h"
#include "tool/events/log.h"

/* `path` is a file of traces or a directory of them. `options` must outlive the result. */
struct origins *origins_load(const char *path, const struct options *options, GError **error);
void origins_free(struct origins *origins);

/* Puts "list_new (src/list.c:12)" in place of the number. One that no trace has stays as it is, and 0 is dropped. */
void origins_name_context(struct origins *origins, struct log_entry *entry);
