/*
 * Recognises a stack that the thread has had before, without walking it.
 *
 * A prediction holds every word that the walk of one stack read, so comparing them proves the stack, in one pass of
 * independent loads. The first one to try is found by the call site, the stack pointer and the previous site, as a
 * processor predicts branches; a word that differs is a true return address, and picks the next one to try.
 */
#pragma once

#include "runtime/unwind/walk.h"

enum {
	PREDICTOR_BITS = 13,
	PREDICTOR_WORDS = 1 << 16,
	PREDICTOR_TRIES = 4,
	PREDICTOR_GROUP = 4,
	PREDICTOR_KNOWN_BITS = 12
};

struct prediction {
	uint64_t call; /* see predictor_call() */
	uintptr_t sp;
	uintptr_t fp; /* 0 if it does not matter */
	uint32_t site;
	uint32_t count;    /* a multiple of PREDICTOR_GROUP */
	uint64_t checks[]; /* innermost first: the distance from `sp` in words, above the 48 bits of the value */
};

/* All zeros is an empty one. Predictions are named by their index in `words`, where 0 is one that never matches. */
struct predictor {
	uint32_t previous_site;
	uint32_t retry_hits;
	uint32_t used;
	uint32_t learning_mask;      /* a mask: only walks whose number has none of its bits are learnt from */
	uint64_t walks, first_event; /* since `words` was last full */
	uint16_t *last_slot;         /* of the lookup that failed last */
	uint16_t slots[1 << PREDICTOR_BITS];
	struct known_stack {
		uint16_t tag, prediction;
	} known[1 << PREDICTOR_KNOWN_BITS];
	uint64_t words[PREDICTOR_WORDS];
};

ALWAYS_INLINE uint64_t predictor_call(uintptr_t pc, enum heap_function function)
{
	return pc << 8 | function;
}

ALWAYS_INLINE uint64_t predictor_difference(const any_word *stack, uint64_t check)
{
	return stack[check >> 48] ^ check;
}

/* The first check of the first group that fails, or NULL. It loads ahead, which is safe on the thread's own stack. */
ALWAYS_INLINE const uint64_t *predictor_failed_group(const struct prediction *prediction, const any_word *stack)
{
	const uint64_t *check = prediction->checks, *end = check + prediction->count;

	do {
		if ((predictor_difference(stack, check[0]) | predictor_difference(stack, check[1]) |
		     predictor_difference(stack, check[2]) | predictor_difference(stack, check[3]))
		    << 16)
			return check;
		check += PREDICTOR_GROUP;
	} while (check != end);
	return NULL;
}

ALWAYS_INLINE bool predictor_starts_alike(const struct prediction *prediction, uint64_t call, uintptr_t sp,
					  uintptr_t fp)
{
	return prediction->call == call && prediction->sp == sp && (!prediction->fp || prediction->fp == fp);
}

/* Goes on from a first try that failed: at `failed`, or with NULL before any check. */
uint32_t predictor_retry(struct predictor *self, uint64_t key, const uint64_t *failed, uint64_t call, uintptr_t sp,
			 uintptr_t fp);

/* The site of the caller's stack, or 0. */
ALWAYS_INLINE uint32_t predictor_find(struct predictor *self, struct caller caller, enum heap_function function)
{
	uint64_t call = predictor_call(caller.pc, function);
	uint64_t key = hash_word(call + (caller.sp << 20) + ((uint64_t)self->previous_site << 1));
	const struct prediction *prediction = (const void *)&self->words[self->slots[key >> (64 - PREDICTOR_BITS)]];
	const uint64_t *failed = NULL;

	if (likely(predictor_starts_alike(prediction, call, caller.sp, caller.fp)) &&
	    likely(!(failed = predictor_failed_group(prediction, (const any_word *)caller.sp))))
		return self->previous_site = prediction->site;
	return predictor_retry(self, key, failed, call, caller.sp, caller.fp);
}

/* After predictor_find() has failed: offers the stack that was walked instead. `events` counts the thread's. */
void predictor_learn(struct predictor *self, const struct walk *walk, enum heap_function function, uint32_t site,
		     uint64_t events);

void predictor_each_site(const struct predictor *self, void (*visit)(uint32_t site, void *data), void *data);
void predictor_forget(struct predictor *self);
