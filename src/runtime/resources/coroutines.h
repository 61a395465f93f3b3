/*
 * The stacks that the program has given to makecontext, and what is dead on those that no thread is running on.
 *
 * A program may resume a coroutine by longjmp, or put its stack to another use, and no wrapper would know. So a part is
 * dead only for as long as it still has the checksum that it had when its coroutine was left.
 */
#pragma once

#include "runtime/record/dead_stack.h"

/* Call these two inside a section. They take the lock. */
void coroutines_add(struct range stack);
/* The record for the newest stack that holds an address, or NULL. */
struct dead_stack *coroutines_find(uintptr_t address, struct range *stack);

/* The rest needs the world stopped and faults caught. */
/* Empty if there is none. */
struct range coroutines_stack_at(uintptr_t address);
void coroutines_each(void (*visit)(const struct dead_stack *dead_stack, void *data), void *data);
/* Empty if it has changed. */
struct range coroutines_dead_part(const struct dead_stack *dead_stack);
