/* Says what can be known of blocks that pin free memory but have no stack: their size, and a global that leads to them.
 */
#pragma once

#include "tool/trace/trace.h"

/*
 * `pinned` is from arenas_free_bytes(). The globals are those of the modules in `trace`. The result is all zeros if the
 * process cannot be read.
 */
struct trace_pin_size pin_sizes_find(int pid, const GArray *pinned, const struct trace *trace);
