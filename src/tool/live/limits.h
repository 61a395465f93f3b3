/* The limits that a growing process will run into. */
#pragma once

#include "common/trace_format.h"

/* Fills in the limit of its cgroups or of the machine that leaves the least room, and those of its own. */
void limits_read(int pid, struct trace_memory *memory);
