/*
 * The fast unwinder. It keeps a thread's last stack, walks by cached rules only until it meets that stack again, and
 * then confirms the shared part by comparing the very words that a full walk would have read.
 */
#pragma once

#include "common/options.h"
#include "runtime/os/arch.h"
#include "runtime/unwind/frames.h"

/*
 * A stack of more than DEPTH + 3 * CUT_SLACK frames is cut to DEPTH + CUT_SLACK. The cut then stays at the same frame
 * while that leaves from DEPTH + 1 to DEPTH + 2 * CUT_SLACK, so deep stacks share their work too, at a bounded cost.
 */
enum { CUT_SLACK = 64, WALK_LIMIT = MAX_DEPTH + 3 * CUT_SLACK, CHECKS_PER_STEP = 3, READABLE_PAGES = 16 };

struct step {
	uintptr_t pc, sp, fp;
	frame_id frame;       /* 0 for no frame */
	uint32_t context;     /* for the caller's use, kept for as long as this step and all outside it stay */
	uint32_t check_count; /* the checks from the first up to here confirm all steps outside this one */
	bool needs_fp;        /* the way out from here depends on `fp` */
};

struct check {
	uintptr_t address, value;
};

/* All zeros, with `stack` set, is ready for use. */
struct walk {
	struct range stack;                /* the thread's own, which can be read without probing */
	uint32_t depth;                    /* steps[0] is the outermost frame */
	uint32_t shared;                   /* how many steps stayed from the stack before */
	bool cut;                          /* there are more frames outside steps[0] */
	bool checkable;                    /* the checks are complete: if they hold again, so does the stack */
	struct libunwind_space *libunwind; /* see libunwind.h; mapped when it is first needed */
	uintptr_t readable[READABLE_PAGES];
	struct step steps[WALK_LIMIT];
	struct check checks[CHECKS_PER_STEP * WALK_LIMIT];
	struct fresh_step {
		uintptr_t pc, sp, fp;
		const struct rule *rule;
	} fresh[WALK_LIMIT];
};

/* Addresses have 48 bits; what lies above is a signature, if anything. */
ALWAYS_INLINE bool walk_same_address(uintptr_t a, uintptr_t b)
{
	return (a ^ b) << 16 == 0;
}

/* Takes the stack of a wrapper's caller. The wrapper must still be running, on this thread. */
void walk_from_caller(struct walk *walk, struct caller caller);

/* Takes any stack, slowly. */
void walk_from_registers(struct walk *walk, struct registers registers);

static inline void walk_forget(struct walk *walk)
{
	walk->checkable = false;
}
