/*
 * What a process with LIVE=1 shares with the command: a file that holds its profile, and a way to ask for a trace.
 *
 * The file is sparse and mapped, has mode 0600, and is locked with flock for as long as it is mapped: so the lock says
 * that the process still runs this program. It lies in the first of LIVE_DIRECTORIES that takes it; if it lies in DIR
 * instead, a symbolic link stands there. After a live_header come the records of a trace (see trace_format.h), mixed
 * with LIVE_COUNTERS. Records are only ever appended, and the counters in them change in place.
 *
 * To ask for a trace, the command listens on the abstract socket LIVE_SOCKET, and queues LIVE_SIGNAL with the number
 * in the socket's name as its value. The process connects, and sends one int32_t: 0 with the descriptor of a file that
 * holds the trace, or else an errno. Neither side talks to a peer that it has not checked.
 */
#pragma once

#include "common/trace_format.h"

#define LIVE_MAGIC "\x89LEAKLV\n"
#define LIVE_DIRECTORIES "/dev/shm", "/tmp"
#define LIVE_PREFIX "leaktrace." /* then the pid, a dot and trace_process.image */
#define LIVE_ENDING ".live"
#define LIVE_SOCKET "leaktrace.%lx"

enum { LIVE_VERSION = 1, LIVE_SIGNAL = 33, LIVE_CAPACITY = 128 << 20, TIMELINE_MOMENTS = 512 };

/* A record that starts with a site's id as a uint64_t, and ends with a site_counters. */
enum { LIVE_COUNTERS = 0x100 };

/* Blocks are counted in fractions, because a sampled one stands for a fraction more than a whole number. */
enum { BLOCK_UNIT = 256 };

struct level {
	int64_t blocks, bytes;
};

/* One thread's share of a site. It fills a cache line. */
struct site_counters {
	union {
		struct {
			struct trace_amount allocated, freed;
		};
		struct trace_amount by_kind[2];
	};
	uint64_t short_lived;
	/*
	 * Copying every site at each new peak would be quadratic. Instead a site notes its level when it first changes
	 * after a peak, and which peak that was; a site that has not changed since is still at its level of then.
	 */
	int64_t noted_peak;
	struct level at_peak;
};

/* The figures of the whole heap. They are statistics and order nothing, so every access is relaxed. */
struct heap_totals {
	_Alignas(64) _Atomic int64_t live_blocks, live_bytes, peak_blocks, peak_bytes;
	_Atomic uint64_t time; /* of the last change, in ns since the start */
	uint64_t moment_count;
	struct trace_moment moments[TIMELINE_MOMENTS];
};

enum live_flag {
	LIVE_FULL = 1 << 0,     /* some sites found no room */
	LIVE_FINISHED = 1 << 1, /* the process ended normally, but was not allowed to remove the file */
};

struct live_header {
	char magic[8];
	uint32_t version;
	_Atomic uint32_t flags;
	_Atomic uint64_t used; /* the release that advances it publishes records with all that they refer to */
	struct heap_totals totals;
};

static inline struct level site_counters_level(const struct site_counters *site)
{
	return (struct level){ (int64_t)(site->allocated.blocks - site->freed.blocks),
			       (int64_t)(site->allocated.bytes - site->freed.bytes) };
}

static inline uint64_t site_counters_whole_blocks(uint64_t units)
{
	return (units + BLOCK_UNIT / 2) / BLOCK_UNIT;
}

/* `peak_bytes` is the totals's. */
static inline struct trace_counters site_counters_export(const struct site_counters *site, uint32_t id,
							 int64_t peak_bytes)
{
	struct level peak = site->noted_peak == peak_bytes ? site->at_peak : site_counters_level(site);

	return (struct trace_counters){
		.site = id,
		.allocated = { site_counters_whole_blocks(site->allocated.blocks), site->allocated.bytes },
		.freed = { site_counters_whole_blocks(site->freed.blocks), site->freed.bytes },
		.peak_blocks = peak.blocks / BLOCK_UNIT,
		.peak_bytes = peak.bytes,
		.short_lived = site_counters_whole_blocks(site->short_lived),
	};
}
