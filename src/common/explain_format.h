/*
 * What `leaktrace explain` and the runtime tell each other. The first run names the blocks that were lost, the command
 * writes a plan of those to follow, and each further run records their history. Both sides always come from one build,
 * so nothing here is versioned, and only `explain` reads these records.
 */
#pragma once

#include "common/trace_format.h"

#define TRACE_LOST_BLOCK (TRACE_OPTIONAL | 0x300) /* trace_lost_block */
#define TRACE_HISTORY (TRACE_OPTIONAL | 0x301)    /* trace_history */

/* Names a block in every run that allocates alike: its context's key, and how many had that key before, plus 1. */
struct block_name {
	uint64_t key, serial;
};

/* In a plan: as many blocks of that key as there is time for. */
enum { ANY_SERIAL = 0 };

/* Calls of the heap's functions, counted from a block's allocation. */
struct call_window {
	uint64_t first, end;
};

/* The file RUN_PLAN is an array of these. */
struct plan_entry {
	struct block_name name;
	struct call_window window; /* where to step through the instructions, to see a holder overwritten; or empty */
	uint64_t activation;       /* the number of the one whose step log to record, or 0 */
};

/* One of the first few definitely lost blocks of a site. */
struct trace_lost_block {
	struct block_name name;
	uint32_t site;
	uint32_t reserved;
};

enum holder_kind {
	HOLDER_NONE,
	HOLDER_BLOCK,   /* `owner` is its site */
	HOLDER_GLOBAL,  /* `owner` is a module, and `offset` an address in its file */
	HOLDER_MAPPING, /* memory that the program mapped */
	HOLDER_THREAD,  /* a thread's TLS, argument or result */
	HOLDER_LOCAL,   /* a caller's variable that a callee filled: `offset` is from the CFA of `holder_frame` */
	HOLDER_KINDS,
};

/* A word of memory that points to a block. */
struct trace_holder {
	uint32_t kind;
	uint32_t owner;
	int64_t offset;
	uint64_t size;  /* of the holding block */
	uint64_t depth; /* how far into the held block it points */
};

enum holder_fate {
	FATE_NONE,
	FATE_FREED,
	FATE_SHRUNK,
	FATE_UNMAPPED,
	FATE_OVERWRITTEN,
	FATE_THREAD_ENDED,
	HOLDER_FATES
};

enum activation_flag {
	/* How it got the pointer, if not from the heap. */
	ACTIVATION_GOT_RESULT = 1 << 0, /* from the call at its context */
	ACTIVATION_HAD_COPY = 1 << 1,   /* it had one when the last holder let go */
	/* What became of it. With none of these it still ran at the end. */
	ACTIVATION_RETURNED = 1 << 2,
	ACTIVATION_UNWOUND = 1 << 3, /* by an exception, longjmp or the end of its thread */
	ACTIVATION_UNSEEN = 1 << 4,  /* its return could not be watched */
	/* Where the pointer was as it returned. A result register may hold it by chance. */
	ACTIVATION_IN_FIRST_RESULT = 1 << 5,
	ACTIVATION_IN_SECOND_RESULT = 1 << 6,
	ACTIVATION_STORED_IN_CALLER = 1 << 7,
};

enum { FRAME_SLOTS = 4 };

/* Where in a frame a value lies. */
struct frame_places {
	uint32_t registers;         /* a bit for each DWARF number */
	int32_t slots[FRAME_SLOTS]; /* from the CFA; 0 for none */
};

/* One call of a function, seen at the instruction that `context` ends in. */
struct trace_activation {
	uint32_t context;
	uint16_t flags;
	uint16_t number;             /* counts those of a history from 1, in the path */
	int32_t sp, fp;              /* from the CFA */
	struct frame_places pointer; /* to the lost block */
	struct frame_places holder;  /* to the block that held it */
};

/* A call with the pointer among its arguments. Nodes here have no parent. */
struct trace_passing {
	uint32_t entry, exit; /* the callee's first and last instruction */
	uint32_t arguments;   /* a bit for each register that had it, in the order of the integer arguments */
};

enum { STEP_LOG_INSTRUCTIONS = 48, STEP_LOG_PASSINGS = 4, PASSING_DEPTH = 3 };

/* The end of one activation, latest first. The rest are zeros. */
struct trace_step_log {
	uint32_t instructions[STEP_LOG_INSTRUCTIONS];
	struct trace_passing passings[STEP_LOG_PASSINGS][PASSING_DEPTH]; /* each with the last that it made in turn */
};

enum { HISTORY_FRAMES = 10, HISTORY_PATH = 16 };

/* How a definitely lost block came to be so. */
struct trace_history {
	struct block_name name;
	uint32_t site;
	uint32_t has_gap; /* a search for holders was put off, so one may have gone unseen */

	/* The last holder that let go, if any. It did so at `stack`; or, if `before` is set, between the two. */
	uint32_t fate;
	uint32_t stack, before;
	uint32_t step_log_number; /* the activation that `step_log` is of, or 0 */
	struct call_window window;
	struct trace_holder holder;
	struct trace_activation holder_frame;
	/* Those frames of `stack` that had either pointer, innermost first. The rest are zeros. */
	struct trace_activation frames[HISTORY_FRAMES];

	/* The calls that may have had the pointer from then on, or from the allocation on, in turn. */
	struct trace_activation path[HISTORY_PATH];

	struct trace_step_log step_log;
	uint32_t has_left_out_holder;   /* a later one, that pointed into the middle of the block */
	uint32_t step_log_found_holder; /* it stored the pointer, so the history may go on where earlier ones ended */

	struct trace_holder cycle; /* a block that still holds it, and is lost with it */
};
