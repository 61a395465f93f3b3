/*
 * The stacks that the program has given to makecontext, and what is dead on those that no thread is running on.
 *
 * A program may resume a coroutine by longjmp, or put its stack to another use, and no wrapper would know. So a part is
 * dead only for as long as it still has the checksum that it had when its coroutine was left.
 */
#pragma once

#include "runtime/os/compiler.h"

/* What lay just below a stack pointer. Written by the thread that leaves the stack, inside a section. */
struct leftovers {
	struct range range;
	uint64_t checksum;
	uintptr_t readable; /* the stack is known to be readable from here up; 0 before the first look */
};

/* Call these two inside a section. They take the lock. */
void coroutines_add(struct range stack);
/* The record for the newest stack that holds an address, or NULL. */
struct leftovers *coroutines_find(uintptr_t address, struct range *stack);

/* The rest needs the world stopped and faults caught. */
/* Empty if there is none. */
struct range coroutines_stack_at(uintptr_t address);
void coroutines_each(void (*visit)(const struct leftovers *leftovers, void *data), void *data);
/* Empty if it has changed. */
struct range coroutines_dead_part(const struct leftovers *leftovers);

enum { LEFTOVER_PIECE = 512 };

/* Adds a piece to a checksum of two sums, in which position counts. Returns whether the piece is all zeros. */
typedef uint64_t word_pair __attribute__((vector_size(16), aligned(8), may_alias));
ALWAYS_INLINE bool leftovers_add(word_pair sums[2], uintptr_t start, uintptr_t end)
{
	word_pair seen = { 0 };

	for (const word_pair *pair = (const word_pair *)end; pair > (const word_pair *)start;) {
		seen |= *--pair;
		sums[1] += sums[0] += *pair;
	}
	return !(seen[0] | seen[1]);
}

/*
 * Sums the stack from `end` down to `limit`, or until it looks unused. It is inlined and calls nothing, so that it
 * leaves alone the memory that it sums.
 */
ALWAYS_INLINE void leftovers_measure(struct leftovers *leftovers, uintptr_t limit, uintptr_t end)
{
	enum { UNUSED_PIECES = 4 };
	word_pair sums[2] = { { 0 }, { 0 } };
	uintptr_t at = end;

	for (unsigned empty = 0; at > limit && empty < UNUSED_PIECES;) {
		uintptr_t next = at - smaller(at - limit, LEFTOVER_PIECE);

		empty = leftovers_add(sums, next, at) ? empty + 1 : 0;
		at = next;
	}
	leftovers->range = (struct range){ at, end };
	leftovers->checksum = hash_word(hash_word(hash_word(sums[0][0]) ^ sums[0][1]) ^ sums[1][0]) ^ sums[1][1];
}
