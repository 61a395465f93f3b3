/*
 * How the runtime and the command work together. Both always come from one build, so nothing here is versioned.
 *
 * Under `leaktrace run`, RUN_VARIABLE names a private directory. If the command could become another user, the
 * directory is world-writable, and is protected only by its name, which cannot be guessed or listed. So the name must
 * never be put on a command line. Processes print nothing and keep their exit status. Each appends to RUN_JOURNAL when
 * it starts and when it starts another program. At exit it appends its trace to RUN_RESULTS, if that is small.
 * Otherwise it writes PID.IMAGE.trace there, under a temporary name first. A process that cannot create that file, as
 * after chroot, sends its trace through the journal in pieces. The runtime ignores OUTPUT and DIR, except to decide
 * whether to profile.
 *
 * Under a plain preload the runtime itself starts the command, without LD_PRELOAD, with the LEAKTRACE_* variables
 * that it started with (paths made absolute), and with the program's first standard error as descriptor 2:
 *
 *   leaktrace _validate   before main, if there are suppressions or a baseline. Ends with 0, or says why not and
 *                         ends with 125.
 *   leaktrace _judge      at exit, if there is something to render, with a trace on standard input (a seekable file).
 *                         Renders, writes OUTPUT, and ends with an enum judgement. The runtime has dealt with DIR.
 *
 * In both cases, API calls start it while the program runs, with a trace on standard input. These end with 0 or 125:
 *
 *   leaktrace _check      prints the leaks, and overwrites the start of the trace with a check_answer.
 *   leaktrace _count      the same without printing.
 *   leaktrace _describe   prints the trace's captioned stacks.
 *
 * None of these repeats the warnings about unknown variables.
 */
#pragma once

#include "common/options.h"
#include "common/trace_format.h"

#include <stdint.h>

#define RUN_VARIABLE "LEAKTRACE_RUN"
/* If SKIP does not apply to the command itself, as with --trace-children-skip: the pid of `leaktrace run`. */
#define RUN_PARENT_VARIABLE "LEAKTRACE_RUN_PARENT"
/* The directory of the pytest plugin. */
#define RUN_PLUGIN_VARIABLE "LEAKTRACE_RUN_PLUGIN"
#define RUN_JOURNAL "journal"
/* JOURNAL_RESULT entries, with no header. They would soon take the journal past a program's file size limit. */
#define RUN_RESULTS "results"

/* What to follow, as common/explain_format.h describes. */
#define RUN_PLAN "plan"

/* What the runtime does besides its check. */
enum run_purpose {
	PURPOSE_CHECK,
	PURPOSE_EXPLAIN,
	PURPOSE_LIST_CALLS,    /* the first run of `inject` */
	PURPOSE_END_WITH_TEST, /* a run that may end with the test case in which a call fails */
};

/* A cut run is one that ends so. */
enum run_cut { CUT_NONE, CUT_BEGUN, CUT_DONE };

enum judgement { JUDGEMENT_PASS = 0, JUDGEMENT_FAIL = 23, JUDGEMENT_UNCHECKED = 125 };

/* The leak kinds that a check through the API counts as lost, given FAIL_ON. */
#define CHECKED_KINDS(fail_on) (FINDING_DEFINITE | FINDING_INDIRECT | ((fail_on)&FINDING_POSSIBLE))

struct check_answer {
	uint64_t blocks;    /* lost blocks that are neither suppressed nor in the baseline */
	uint64_t resources; /* the same for the kinds of resource in FAIL_ON */
	uint64_t exceeds_budget;
	uint64_t records; /* the stacks of definite and possible leaks */
	struct trace_amount totals[LEAK_KINDS], suppressed;
};

/*
 * The journal's first page, which the command writes. Every process keeps it mapped, so that it can report a
 * failure even when it can no longer open files: after chroot, on a full disk, or with no descriptors left.
 */
enum { JOURNAL_HEADER_SIZE = 4096, JOURNAL_FAILURES = 15 };

struct journal_header {
	_Atomic uint32_t failure_count; /* may exceed JOURNAL_FAILURES; the rest are only counted */
	struct journal_failure {
		int32_t pid;
		int32_t error; /* errno */
		char executable[256];
	} failures[JOURNAL_FAILURES];
	uint32_t purpose;             /* enum run_purpose */
	_Atomic int32_t injected_pid; /* the last process in which a call has failed */
	_Atomic uint32_t cut;         /* enum run_cut; when it is done, the other processes may be killed */
};

enum journal_event {
	JOURNAL_STARTED = 1, /* the runtime started in `pid`, after exec: `path` is the executable */
	JOURNAL_FORKED,      /* the runtime started in `pid`, which is a forked child */
	JOURNAL_EXEC,        /* `pid` is about to exec `path`; a vfork child has no earlier entry */
	JOURNAL_EXEC_FAILED, /* that exec failed */
	JOURNAL_SPAWNED,     /* posix_spawn started `path` as `pid`; that process's own entries may come first */
	JOURNAL_HANDED_OVER, /* `pid` is about to exec under another `leaktrace run`, which will check it */
	JOURNAL_TRACE,       /* `path` holds the next bytes of the trace of `image`, a multiple of 8 */
	JOURNAL_FINISHED,    /* the trace of `image` is complete */
	JOURNAL_RESULT,      /* `path` holds the whole trace of `image` */
};

enum journal_flag {
	/* On EXEC and SPAWNED: why the runtime will not start in the new program. */
	JOURNAL_NO_ACCESS = 1 << 0, /* it will be unable to read the library, or to write the journal */
	JOURNAL_SECURE = 1 << 1,    /* its real and effective ids differ, so the loader will ignore the preload */
};

/* Entries follow the header, each appended by a single write. */
struct journal_entry {
	uint32_t size; /* with the path, its NUL and padding to 8 bytes */
	uint16_t event;
	uint16_t flags;
	int32_t pid;
	int32_t parent;
	uint64_t image; /* trace_process.image, if the process wrote the entry about itself */
	char path[];    /* absolute, searched in PATH already; may be a script or a symbolic link */
};
