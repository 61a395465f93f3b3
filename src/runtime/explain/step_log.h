/*
 * A log of single-stepping the call in which an earlier run saw a block lost: the functions that it passes the pointer
 * to, and its last instructions. It sees each instruction of that call and of those functions. Any other call is left
 * to run freely as soon as it uses the heap.
 */
#pragma once

#include "common/explain_format.h"
#include "runtime/record/thread.h"

/* All zeros is one that is not being recorded. Only its thread touches it. */
struct step_log {
	const struct local *thread; /* NULL once it has ended, or missed an instruction */
	bool is_complete;
	bool is_paused; /* until the skipped call returns */
	unsigned depth; /* of the present function: 0 is the call itself */
	uintptr_t cfas[PASSING_DEPTH + 1];
	uintptr_t skipped_cfa; /* of a call that was not given the pointer, while that runs */
	unsigned store_count;  /* how often it has stored the pointer outside the stack */
	uintptr_t stored_at;   /* the last such word */
	bool has_new_holder;   /* that word is not watched yet */
	uint64_t instruction_count, passing_count;
	uintptr_t instructions[STEP_LOG_INSTRUCTIONS]; /* a ring, like the next */
	struct passing {
		uintptr_t entry, exit;
		uint32_t arguments;
	} passings[STEP_LOG_PASSINGS][PASSING_DEPTH];
};

/* `sp` is that of the frame, which is about to get control back. */
void step_log_begin(struct step_log *step_log, uintptr_t sp, uintptr_t cfa);

/* From the signal handler, after the instruction at `previous_pc`, which is 0 if it is not known. */
void step_log_step(struct step_log *step_log, struct range block, const struct registers *registers,
		   uintptr_t previous_pc);

/* The same. Returns whether that instruction has given the block a holder, by writing to `stored`. */
bool step_log_note_store(struct step_log *step_log, struct range block, struct range stored);

/* Call inside a section. All zeros unless it is complete. */
struct trace_step_log step_log_describe(struct thread *self, const struct step_log *step_log);
