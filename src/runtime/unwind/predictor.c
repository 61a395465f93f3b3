#include "runtime/unwind/predictor.h"

#include <string.h>

enum {
	HEADER_WORDS = sizeof(struct prediction) / sizeof(uint64_t),
	MAX_DISTANCE = 1 << 16,
	PROMOTION_PERIOD = 16,
	EVENTS_PER_WALK = 8,
	SPARSE_LEARNING = 31,
	MAX_CHECKS = 160,
	/* copying more would cost more than it saves */
};

static uint16_t *slot_of(struct predictor *self, uint64_t key)
{
	return &self->slots[key >> (64 - PREDICTOR_BITS)];
}

uint32_t predictor_retry(struct predictor *self, uint64_t key, const uint64_t *failed, uint64_t call, uintptr_t sp,
			 uintptr_t fp)
{
	const any_word *stack = (const any_word *)sp;
	uint16_t *first = slot_of(self, key), *slot = first;

	for (int tries = 1; failed && tries < PREDICTOR_TRIES; tries++) {
		while (!(predictor_difference(stack, *failed) << 16))
			failed++;
		slot = slot_of(self, hash_word(key ^ (stack[*failed >> 48] << 16 | *failed >> 48)));
		const struct prediction *prediction = (const void *)&self->words[*slot];

		if (!predictor_starts_alike(prediction, call, sp, fp))
			break;
		failed = predictor_failed_group(prediction, stack);
		if (failed)
			continue;
		/* Now and then the winner moves to the front, which so follows the program from phase to phase. */
		if (++self->retry_hits % PROMOTION_PERIOD == 0)
			*first = *slot;
		return self->previous_site = prediction->site;
	}
	self->last_slot = slot;
	return 0;
}

static uint16_t add_prediction(struct predictor *self, const struct walk *walk, uint64_t call, uint32_t site)
{
	const struct step *inner = &walk->steps[walk->depth - 1];
	uint32_t count = (uint32_t)align_up(inner->check_count, PREDICTOR_GROUP);

	uint32_t index = HEADER_WORDS + self->used;
	struct prediction *prediction = (void *)&self->words[index];

	*prediction = (struct prediction){ call, inner->sp, inner->needs_fp ? inner->fp : 0, site, count };
	for (uint32_t i = 0; i < count; i++) {
		const struct check *check = &walk->checks[i < inner->check_count ? inner->check_count - 1 - i : 0];
		uintptr_t distance = (check->address - inner->sp) / sizeof(uintptr_t);

		if (distance >= MAX_DISTANCE || check->address % sizeof(uintptr_t) || check->address >= walk->stack.end)
			return 0;
		prediction->checks[i] = distance << 48 | (check->value << 16 >> 16);
	}
	self->used += HEADER_WORDS + count;
	return (uint16_t)index;
}

static bool can_predict(const struct walk *walk)
{
	const struct step *inner = &walk->steps[walk->depth - 1];

	return walk->checkable && inner->check_count && inner->check_count <= MAX_CHECKS &&
	       range_holds(walk->stack, inner->sp) && (inner->fp || !inner->needs_fp);
}

/* If a good part of the stacks had to be walked all the same, predictions cost this program more than they save. */
static void start_over(struct predictor *self, uint64_t events)
{
	self->learning_mask = events - self->first_event < EVENTS_PER_WALK * self->walks ? SPARSE_LEARNING : 0;
	self->walks = 0;
	self->first_event = events;
	predictor_forget(self);
}

void predictor_learn(struct predictor *self, const struct walk *walk, enum heap_function function, uint32_t site,
		     uint64_t events)
{
	const struct step *inner = &walk->steps[walk->depth - 1];
	uint64_t hash = hash_word(site + (inner->sp << 20)), call = predictor_call(inner->pc, function);
	struct known_stack *known = &self->known[hash >> (64 - PREDICTOR_KNOWN_BITS)];
	uint16_t tag = (uint16_t)(hash >> 32), index = known->prediction;
	const struct prediction *prediction = (const void *)&self->words[index];

	self->previous_site = site;
	if (++self->walks & self->learning_mask)
		return;
	if (self->used + 2 * HEADER_WORDS + MAX_CHECKS > PREDICTOR_WORDS)
		return start_over(self, events);
	/* Most stacks never come back. One gets a prediction when it is walked twice within a short time. */
	if (known->tag != tag) {
		*known = (struct known_stack){ tag };
		return;
	}
	if (!can_predict(walk))
		return;
	if (!predictor_starts_alike(prediction, call, inner->sp, inner->fp) || prediction->site != site ||
	    predictor_failed_group(prediction, (const any_word *)inner->sp))
		index = add_prediction(self, walk, call, site);
	*known = (struct known_stack){ tag, index };
	*self->last_slot = index;
}

void predictor_each_site(const struct predictor *self, void (*visit)(uint32_t site, void *data), void *data)
{
	for (uint32_t at = 0; at < self->used;) {
		const struct prediction *prediction = (const void *)&self->words[HEADER_WORDS + at];

		visit(prediction->site, data);
		at += HEADER_WORDS + prediction->count;
	}
}

void predictor_forget(struct predictor *self)
{
	if (!self->used)
		return;
	self->used = 0;
	memset(self->slots, 0, sizeof self->slots);
	memset(self->known, 0, sizeof self->known);
}
