/* A process's seccomp filters. One may kill it for a system call, so they are read and evaluated before it makes any.
 */
#pragma once

#include "common/attach_protocol.h"

#include <stdbool.h>

/* Whether this command has the right to read any: CAP_SYS_ADMIN, and no filter of its own. */
bool filters_can_be_read(void);

/* Those of a thread that this command has stopped. */
bool filters_read(struct attach_filters *filters, int thread);

/* Whether a call without arguments succeeds. */
bool filters_allow(const struct attach_filters *filters, int number);

/* The name of a call that loading the runtime takes and the filters forbid, or NULL. */
const char *filters_find_obstacle(const struct attach_filters *filters);

/* Whether they do worse to some call than to make it fail. */
bool filters_can_kill(const struct attach_filters *filters);
