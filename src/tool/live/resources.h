/* Adds up the mappings, threads and descriptors of a running process by site, from its live profile and the kernel. */
#pragma once

#include "common/live_format.h"
#include "tool/live/areas.h"
#include "tool/trace/trace.h"

struct resources {
	GArray *slots;   /* of struct live_resource: the slots that are in use, by kind and id */
	GArray *threads; /* of uint64_t, in order: an address in glibc's descriptor of each thread that runs */
};

/* `profile` is the live profile, as a trace. */
struct resources resources_read(int pid, const struct trace *profile);
void resources_clear(struct resources *resources);

/* Whether a thread's descriptor lies at the top of an area, as it does on a stack of glibc's. */
bool resources_has_thread_on(const struct resources *resources, const struct area *area);

/* An array of struct trace_resource_sum. Without `areas`, nothing counts as resident. */
GArray *resources_by_site(int pid, const struct resources *resources, const struct areas *areas);
