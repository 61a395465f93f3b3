/*
 * What a process with LIVE=1 shares with the command: a file that holds its profile, and a way to ask for a trace.
 *
 * The file is sparse, memory-mapped and has mode 0600. The process holds an flock on it for as long as it is mapped, so
 * a held lock means that the process still runs this program. The file is created in the first of LIVE_DIRECTORIES that
 * allows it. If it is created in DIR instead, a symbolic link to it is put there. A live_header is followed by the
 * records of a trace (see trace_format.h; TRACE_OPTIONAL applies here too), mixed with LIVE_COUNTERS records. Records
 * are only ever appended, and the counters in them are updated in place.
 *
 * To ask for a trace, the command listens on the abstract socket LIVE_SOCKET and queues LIVE_SIGNAL for one thread; its
 * value is the number in the socket's name. The process connects and sends one int32_t: either 0, with the descriptor
 * of a file that holds the trace, or an errno. Each side checks its peer's credentials first.
 *
 * If the number starts with LIVE_IN_COPY, the process stops only to make a copy of itself, which answers in its place.
 * It answers EAGAIN while an earlier copy is at work. Once the copy has closed the connection, the command queues the
 * number again with LIVE_DONE in that place, and the process reaps the copy.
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

#define LIVE_RESOURCES (TRACE_OPTIONAL | 0x580) /* live_resource[], which are updated in place */
#define LIVE_HEAP (TRACE_OPTIONAL | 0x581)      /* live_heap */

/* The top 16 bits of a request's number. */
#define LIVE_REQUEST_KIND (0xffffUL << 48)
#define LIVE_IN_COPY (0xc0b1UL << 48)
#define LIVE_DONE (0xd0e5UL << 48)

enum live_slot {
	LIVE_SLOT_EMPTY,
	LIVE_SLOT_HELD,
	LIVE_SLOT_RELEASED, /* a thread that was joined or detached: it counts only while it runs */
};

struct live_resource {
	uint32_t site;  /* 0 if it is not known */
	uint16_t kind;  /* RESOURCE_MAPPING, RESOURCE_THREAD or RESOURCE_DESCRIPTOR */
	uint16_t state; /* enum live_slot */
	uint64_t id;    /* the address, the pthread_t or the number */
	uint64_t size;  /* of a mapping */
};

/* What the counters do not say about the heap. */
struct live_heap {
	struct trace_amount inherited;   /* what was live when the process was forked */
	uint64_t arena_start, arena_end; /* of glibc's main arena, or 0 */
	uint64_t has_older_blocks;       /* the heap was in use before the runtime started */
};

/* Block counts are fixed-point, in units of 1/BLOCK_UNIT: a sampled block represents a fractional number of blocks. */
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
	 * Copying every site at each new peak would be quadratic. Instead, when a site first changes after a peak, it
	 * saves its live amount and which peak that was. For a site that has not changed since the peak, the current
	 * amount is the one at the peak.
	 */
	int64_t noted_peak;
	struct level at_peak;
};

/* The totals of the whole heap. They are statistics and synchronise nothing, so every access is relaxed. */
struct heap_totals {
	_Alignas(64) _Atomic int64_t live_blocks, live_bytes, peak_blocks, peak_bytes;
	_Atomic uint64_t time; /* of the last change, in ns since the start */
	uint64_t moment_count;
	struct trace_moment moments[TIMELINE_MOMENTS];
};

enum live_flag {
	LIVE_FULL = 1 << 0,     /* some sites did not fit in the file */
	LIVE_FINISHED = 1 << 1, /* the process ended normally, but was not allowed to remove the file */
};

struct live_header {
	char magic[8];
	uint32_t version;
	_Atomic uint32_t flags;
	_Atomic uint64_t used; /* bytes; a release store publishes new records and all that they refer to */
	/* Of the first thread's seccomp filters. It is raised after a filter is in force, so it needs no ordering. */
	_Atomic uint32_t filters_read;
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

/* Converts a site's counters to a trace's record. `peak_bytes` is heap_totals.peak_bytes. */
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
