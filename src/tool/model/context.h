/*
 * One calling-context tree for all threads and processes, and the stacks that users see of it. Equal contexts are
 * the same pointer, and so are equal stacks. All of it belongs to the `struct contexts`.
 */
#pragma once

#include "common/options.h"
#include "common/trace_format.h"
#include "tool/symbols/symbols.h"

struct contexts;

/* A trace_frame with the ids of its trace resolved. */
struct location {
	enum trace_frame_kind kind;
	const struct module *module;
	uint64_t value;              /* for FRAME_SCRIPT, the line */
	const char *function, *file; /* FRAME_SCRIPT only; from symbols_intern() */
	struct frames *frames;       /* private: see contexts_frames() */
};

struct context {
	const struct context *caller;
	struct location *location;
	const struct stack *stack; /* private: see contexts_stack() */
};

enum stack_end {
	STACK_COMPLETE,
	STACK_CUT,       /* outer frames are left out */
	STACK_UNSAMPLED, /* the block was not sampled, so only the direct caller is known */
	STACK_GENERATED, /* it ends in code that belongs to no file */
};

/* A stack as reports show it: cut to DEPTH, and without libc's start-up frames and the frames that EXCLUDE matches. */
struct stack {
	const char *heap_function; /* "malloc", "operator delete"; NULL for a faulting access */
	enum stack_end end;
	unsigned count;
	const struct frame *frames[]; /* innermost first */
};

struct contexts *contexts_new(struct symbols *symbols, const struct options *options);
void contexts_free(struct contexts *contexts);

/* Finds or adds the child of `caller` at `location`. `caller` is NULL for an outermost frame. */
const struct context *contexts_enter(struct contexts *contexts, const struct context *caller,
				     const struct location *location);

/* The frames of a context's own location; none unless it is code. Each location is looked up once. */
const struct frames *contexts_frames(struct contexts *contexts, const struct context *context);

/* Symbolises a context; NULL gives NULL. Stacks that differ only in addresses within a source line are equal. */
const struct stack *contexts_stack(struct contexts *contexts, const struct context *context);

/* The same stack, ignoring DEPTH and EXCLUDE, as an array of frames. The caller frees the array. */
GPtrArray *contexts_whole_stack(struct contexts *contexts, const struct context *context, bool with_start_up);

/* Whether this site's blocks were not sampled, so that only their direct caller is known. */
bool contexts_is_unsampled(const struct context *site);

/* blame.c */

/* The innermost frame of the user's own code, else the innermost frame, else NULL. */
const struct frame *stack_own_frame(const struct stack *stack);

/*
 * The frame that every output marks. It is stack_own_frame(), but for the stack of a heap function it lies past helpers
 * such as xmalloc and containers, which say nothing about what a block is for.
 */
const struct frame *stack_origin_frame(const struct stack *stack);

/* The number of frames up to and including the test that a framework called; all of them if there is no such test. */
unsigned stack_test_length(const struct stack *stack);

/* Whether a system library or a test framework allocated the block for itself, rather than on the program's behalf. */
bool stack_is_foreign(const struct stack *stack);

/* Whether it has no frame outside the C and C++ libraries. */
bool stack_is_of_runtime(const struct stack *stack);
