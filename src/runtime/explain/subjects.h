/* The blocks that are being followed, and the work that may be spent on them. Hold the lock. */
#pragma once

#include "runtime/explain/step_log.h"

struct subject {
	struct range block;        /* at least one byte */
	struct call_window window; /* from the plan, but counted from the start of the process */
	uint64_t born;             /* a value of subjects_calls, like the next two */
	uint64_t changed;          /* when it was allocated, or a holder last let go */
	uint64_t search_at;        /* when to look for its holders again, or UINT64_MAX */
	bool search_is_needed;     /* without that search, a holder may go unseen */
	unsigned watches;          /* how many holders are known */
	uint64_t header;           /* how far into the block a function's result first pointed, as a wrapper's does */
	unsigned path_length;
	uint16_t activations; /* how many its path has had */
	uint64_t planned_activation;
	struct step_log step_log;
	bool is_carried;                     /* the last call of its path has been given the pointer, and still runs */
	uintptr_t copy_cfas[HISTORY_FRAMES]; /* of the frames that had a copy when a holder last let go */
	uintptr_t known_slots[HISTORY_FRAMES * 2]; /* on the stack: copies that are older than the present call */
	struct trace_history history;
	struct subject *next_unused;
};

/* The calls of the heap's functions so far. */
extern INTERNAL uint64_t subjects_calls;
/* Of struct subject *, by address. */
extern INTERNAL struct vector subjects;

/* Returns whether there is anything to follow. */
bool subjects_read_plan(void);

/* A subject for a new block if the plan has it, or NULL. It is not listed yet. */
struct subject *subjects_choose(const struct block *block, struct block_name name);
void subjects_list(struct subject *subject);
void subjects_unlist(const struct subject *subject);
/* For one that is not listed. */
void subjects_discard(struct subject *subject);

/* The listed one that a word points into, or NULL. */
struct subject *subjects_at(uintptr_t word);

/*
 * Work is counted in words that are read. There is some to start with, and more for each call of the heap; so results
 * do not depend on timing, and the run takes a bounded multiple of the program's time.
 */
enum urgency { URGENCY_NEEDED = 1, URGENCY_USEFUL = 2, URGENCY_SPARE = 4 };
bool subjects_can_afford(enum urgency urgency);
void subjects_spend(uint64_t words);
