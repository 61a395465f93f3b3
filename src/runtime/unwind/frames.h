/*
 * Gives each distinct frame a small id, and caches for each return address the rule that leads to the caller.
 * Lookups take no lock. Call these inside a section, or with the world stopped.
 */
#pragma once

#include "common/trace_format.h"
#include "runtime/os/compiler.h"

typedef uint32_t frame_id;

/* Frames with fixed ids. */
enum {
	GENERATED_FRAME = 1,
	OMITTED_FRAME,
	UNSAMPLED_FRAME,
	FUNCTION_FRAMES, /* plus an enum heap_function */
	FIRST_CODE_FRAME = FUNCTION_FRAMES + HEAP_FUNCTIONS,
};

enum rule_kind {
	RULE_STALE,     /* the module was unloaded */
	RULE_SP,        /* CFA = sp + cfa_offset; the other offsets are from the CFA */
	RULE_FP,        /* CFA = fp + cfa_offset */
	RULE_REALIGNED, /* the CFA is stored at fp + cfa_offset, and the caller's fp at fp + fp_offset */
	RULE_GUESS,     /* there is no CFI: as RULE_FP, if step_trusts_frame_pointer() */
	RULE_OUTERMOST,
	RULE_SLOW, /* only step_to_caller() can go on from here */
};

struct rule {
	_Atomic uintptr_t pc; /* stored last, with release, like `kind` when a stale rule is refilled */
	frame_id frame;
	int32_t cfa_offset;
	int16_t return_offset, fp_offset;
	_Atomic uint8_t kind;
	bool saves_fp;
	bool is_from_debug_frame; /* which libunwind, as distributions build it, does not read */
};

/* Open addressing. A table that has been outgrown stays valid for whoever still reads it. */
struct rule_table {
	size_t mask, count;
	struct rule rules[];
};

extern INTERNAL struct rule_table *_Atomic frames_rules;

/* Grows when a module is unloaded or the test case changes: stacks remembered before then may mean something else. */
extern INTERNAL _Atomic uint32_t frames_generation;
/* Grows for the first reason alone. */
extern INTERNAL _Atomic uint32_t frames_unloads;

/* Set once an allocation's site depends on more than the native stack: an option, the API, Python or a test. */
extern INTERNAL _Atomic bool frames_are_not_enough;

const struct rule *frames_learn_rule(uintptr_t pc);

/* The slot that holds `pc`, or else the empty one where it belongs. */
ALWAYS_INLINE struct rule *frames_probe(struct rule_table *table, uintptr_t pc, bool *found)
{
	for (size_t index = hash_word(pc) >> 40;; index++) {
		struct rule *rule = &table->rules[index & table->mask];
		uintptr_t key = LOAD_ACQUIRE(&rule->pc);

		*found = key == pc;
		if (likely(*found) || !key)
			return rule;
	}
}

ALWAYS_INLINE const struct rule *frames_rule(uintptr_t pc)
{
	bool found;
	const struct rule *rule = frames_probe(LOAD_ACQUIRE(&frames_rules), pc, &found);

	return likely(found && LOAD_ACQUIRE(&rule->kind) != RULE_STALE) ? rule : frames_learn_rule(pc);
}

void frames_start(void);

/* The frame of an instruction that a signal interrupted. */
frame_id frames_at_instruction(uintptr_t pc);

/* An interpreter's frame. Equal ones get the same id; the strings are copied. */
struct script {
	const char *function, *file;
	uint32_t line;
};

frame_id frames_of_script(struct script script);
/* For a frame of the kind FRAME_SCRIPT. */
const struct script *frames_script(frame_id id);

/* Forgets the rules of the module that had this link map, if any. */
void frames_unload(const void *object);
/* The same for all modules, any of which may be unloaded unseen from now on. */
void frames_unload_all(void);

/* Ids run from 1 to below this. */
frame_id frames_end(void);
struct trace_frame frames_describe(frame_id id);
