/* The phrases of `why`, `diff`, `top` and the HTML report. The caller frees every `char *`. */
#pragma once

#include "tool/model/retention.h"
#include "tool/render/shared/describe.h"

/* "+1.5 MiB" or, for a count, "-1,200". Zero has no sign. */
struct words describe_difference(int64_t difference, bool in_bytes);
#define DIFFERENCE(difference, in_bytes) describe_difference(difference, in_bytes).text

/* "global sessions (server.c:41)", "the stack of thread 12 (worker)" */
char *describe_root(const struct retention *retention, const struct named_root *named_root);

/* The steps of a path, root first: "global table", "1 block from table_new", "2 blocks, 1.0 KiB, from session_new". */
GPtrArray *describe_path(const struct retention *retention, const struct retention_path *end);

/* The same for a mapping. */
GPtrArray *describe_mapping_path(const struct retention *retention, const struct retention_mapping *mapping);

/* "held in server->sessions", or the part of the way that can be named; NULL if none can. */
char *describe_member(const struct retention_path *end);
