/*
 * The dead part of a stack that a thread has switched away from, with a checksum that shows whether it has been used
 * since.
 */
#pragma once

#include "runtime/os/compiler.h"

/* What lay just below a stack pointer. Written by the thread that leaves the stack, inside a section. */
struct dead_stack {
	struct range range;
	uint64_t checksum;
	uintptr_t readable; /* the stack is known to be readable from here up; 0 before the first look */
};

/* Sums the stack between two multiples of 16. It is inlined and calls nothing, so that it leaves that memory alone. */
ALWAYS_INLINE void dead_stack_measure(struct dead_stack *dead_stack, uintptr_t start, uintptr_t end)
{
	typedef uint64_t pair __attribute__((vector_size(16), may_alias));
	pair sum = { 0 }, weighted = { 0 };

	/* In the second sum, position counts. */
#pragma GCC unroll 4
	for (const pair *at = (const pair *)start; at < (const pair *)end; at++)
		weighted += sum += *at;
	dead_stack->range = (struct range){ start, end };
	dead_stack->checksum = hash_word(hash_word(hash_word(sum[0]) ^ sum[1]) ^ weighted[0]) ^ weighted[1];
}
