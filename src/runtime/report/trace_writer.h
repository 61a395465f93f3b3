/* Writes findings as a trace. Call from findings_gather(). Both return 0 or -errno. */
#pragma once

#include "runtime/report/findings.h"

int trace_write(int descriptor, const struct findings *findings);

/* Leaves PID.IMAGE.trace in a directory, whole or not at all. With a `mode` of 0, the umask decides. */
int trace_write_into(const char *directory, int mode, const struct findings *findings);
