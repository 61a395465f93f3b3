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

/* Sums the stack between two multiples of 16. It is inlined and calls nothing, so that it leaves that memory alone. */
ALWAYS_INLINE void leftovers_measure(struct leftovers *leftovers, uintptr_t start, uintptr_t end)
{
	typedef uint64_t pair __attribute__((vector_size(16), may_alias));
	pair sum = { 0 }, weighted = { 0 };

	/* In the second sum, position counts. */
#pragma GCC unroll 4
	for (const pair *at = (const pair *)start; at < (const pair *)end; at++)
		weighted += sum += *at;
	leftovers->range = (struct range){ start, end };
	leftovers->checksum = hash_word(hash_word(hash_word(sum[0]) ^ sum[1]) ^ weighted[0]) ^ weighted[1];
}
