/* Which resources Valgrind's formats list, and what --track-fds calls a descriptor. */
#pragma once

#include "tool/render/valgrind/records.h"

/* Whether the report is to speak of descriptors at all. */
bool valgrind_descriptors_are_asked(const struct report *report);

/*
 * Adds a record for each resource that is listed and that the baseline does not cover, process by process, and in each
 * from the highest descriptor down. With --track-fds=all, the descriptors that are no findings have one too.
 */
void valgrind_descriptors_add_records(const struct report *report, GPtrArray *records);

/* "FILE DESCRIPTORS: 4 open (3 std) at exit.", counting those in `records`. The caller frees it. */
char *valgrind_descriptors_heading(const struct report *report, const struct process *process,
				   const GPtrArray *records);
