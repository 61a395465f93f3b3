/* Adds up the mappings, threads and descriptors of a running process by site, from its live profile and the kernel. */
#pragma once

#include "common/live_format.h"
#include "tool/live/areas.h"
#include "tool/trace/trace.h"

struct holdings {
	GArray *resources; /* of struct live_resource: the slots that are in use, by kind and id */
	GArray *threads;   /* of uint64_t, in order: an address in glibc's descriptor of each thread that runs */
};

/* `profile` is the live profile, as a trace. */
struct holdings holdings_read(int pid, const struct trace *profile);
void holdings_clear(struct holdings *holdings);

/* Whether a thread's descriptor lies at the top of an area, as it does on a stack of glibc's. */
bool holdings_has_thread_on(const struct holdings *holdings, const struct area *area);

/* An array of struct trace_holding. Without `areas`, nothing counts as resident. */
GArray *holdings_by_site(int pid, const struct holdings *holdings, const struct areas *areas);
