/*
 * How `leaktrace attach` and `detach` talk to the runtime. The command borrows a thread of the process, and has it load
 * the library and call ATTACH_ENTRY with a request. That thread holds the loader's lock, blocks every signal, and was
 * stopped outside the allocator. All other threads run on.
 */
#pragma once

#include "common/command_line.h"

#include <limits.h>
#include <linux/filter.h>

/* enum attach_result ENTRY(struct attach_request *request) */
#define ATTACH_ENTRY "leaktrace_attach_entry"

/* The library is loaded by a path that has this in place of a slash, which tells its constructor to do nothing. */
#define ATTACH_PATH_MARK "/.//./"
/* What a copy of it in memory is called, once it is loaded. */
#define ATTACH_COPY_NAME "leaktrace"

/* The TRACE_UNCHECKED record of an attached process whose counters are sound. */
#define ATTACH_NO_VERDICT                                                                                       \
	"leaktrace was attached to it while it ran, and cannot tell leaks without having seen the whole heap; " \
	"`leaktrace watch` and `diff` show what grows, and `leaktrace run --live` gives verdicts"

enum { ATTACH_VERSION = 1, ATTACH_MAX_FILTERS = 64, ATTACH_MAX_INSTRUCTIONS = 4 * BPF_MAXINSNS };

enum attach_action { ATTACH_BEGIN, ATTACH_END };

enum attach_result {
	ATTACH_DONE = 1,
	ATTACH_UNCHANGED,     /* it was in that state already */
	ATTACH_BUSY,          /* try again */
	ATTACH_FAILED,        /* see `reason` */
	ATTACH_OTHER_VERSION, /* an earlier attach loaded another version of the library */
};

/* The process's seccomp filters, one after another. */
struct attach_filters {
	uint32_t count;
	uint16_t lengths[ATTACH_MAX_FILTERS];
	struct sock_filter instructions[ATTACH_MAX_INSTRUCTIONS];
};

/* The first three fields never change, so that any version can detach any other. */
struct attach_request {
	uint32_t version, action;
	char reason[512]; /* for the runtime to fill in: a clause about the process */

	uint64_t sample, depth;
	uint32_t python;
	char executable[PATH_MAX];
	char dir[PATH_MAX]; /* DIR, or empty */
	char root[32];      /* what the command must put before the process's paths to reach its files, or empty */
	struct command_line arguments;
	struct attach_filters filters; /* none, if none of them does worse than to make a call fail */
};
