#include "runtime/resources/coroutines.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/map.h"
#include "runtime/base/memory.h"
#include "runtime/os/fault.h"

struct coroutine {
	struct range stack;
	uint64_t number; /* a later one's is higher */
	struct dead_stack dead_stack;
};

/*
 * All guarded by the lock. A stack of at least 2^order bytes is filed under the 2^order bytes of the address space
 * that it ends in. No other such stack can end there while it exists, so a new one takes over the old one's record.
 */
static struct map by_end;
static uint64_t orders, count;

static uint64_t key_of(uintptr_t address, unsigned order)
{
	return address >> order << 6 | order;
}

void coroutines_add(struct range stack)
{
	unsigned order = 63 - (unsigned)__builtin_clzl(stack.end - stack.start);

	lock_acquire();
	struct coroutine *coroutine = (struct coroutine *)map_get(&by_end, key_of(stack.end, order));

	coroutine = coroutine ? coroutine : memory_keep(sizeof *coroutine);
	if (coroutine && map_put(&by_end, key_of(stack.end, order), (uintptr_t)coroutine)) {
		*coroutine = (struct coroutine){ stack, ++count };
		orders |= 1UL << order;
	}
	lock_release();
}

struct dead_stack *coroutines_find(uintptr_t address, struct range *stack)
{
	struct coroutine *newest = NULL;

	lock_acquire();
	for (uint64_t left = orders; left; left &= left - 1) {
		unsigned order = (unsigned)__builtin_ctzl(left);

		for (uintptr_t ahead = 0; ahead < 3; ahead++) {
			struct coroutine *found =
				(struct coroutine *)map_get(&by_end, key_of(address + (ahead << order), order));

			if (found && range_holds(found->stack, address) && (!newest || found->number > newest->number))
				newest = found;
		}
	}
	*stack = newest ? newest->stack : (struct range){ 0 };
	lock_release();
	return newest ? &newest->dead_stack : NULL;
}

struct range coroutines_stack_at(uintptr_t address)
{
	struct range stack;

	coroutines_find(address, &stack);
	return stack;
}

void coroutines_each(void (*visit)(const struct dead_stack *dead_stack, void *data), void *data)
{
	ASSERT_WORLD_STOPPED();
	for (size_t i = 0; by_end.entries && i <= by_end.mask; i++)
		if (by_end.entries[i].key)
			visit(&((const struct coroutine *)by_end.entries[i].value)->dead_stack, data);
}

static void measure_again(void *dead_stack)
{
	struct range range = ((struct dead_stack *)dead_stack)->range;

	dead_stack_measure(dead_stack, range.start, range.end);
}

struct range coroutines_dead_part(const struct dead_stack *dead_stack)
{
	struct dead_stack now = *dead_stack;

	return !fault_try(measure_again, &now) && now.checksum == dead_stack->checksum ? now.range
										       : (struct range){ 0 };
}
