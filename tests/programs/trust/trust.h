/* What several of these programs share. */
#pragma once

#include "../hosts/host.h"

#include <ucontext.h>

/* Loses 40 bytes, and leaves copies of the pointer deep in a frame that then returns. */
__attribute__((noipa, unused)) static void drop(void)
{
	void *volatile copies[192], *block = malloc(40);

	for (int i = 0; i < 192; i++)
		copies[i] = i < 32 ? block : (void *)1;
}

static inline void prepare(ucontext_t *context, ucontext_t *successor, void *stack, size_t size)
{
	getcontext(context);
	context->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	context->uc_link = successor;
}
