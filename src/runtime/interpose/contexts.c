/*
 * The wrappers of makecontext, setcontext and swapcontext, which tell resources/coroutines of stacks and of what is
 * dead on them.
 */
#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/signals.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/resources/coroutines.h"

#include <ucontext.h>

/* Each switch reads this much at most; what was left further down counts as live. */
enum { LEFTOVERS_LIMIT = 8 << 10, PROBE_STEP = 4096, PAIR = 16, USED_BY_SETCONTEXT = 32 };

/* How far down the stack can be summed. Its bounds may include a guard page. */
static uintptr_t readable_limit(struct dead_stack *dead_stack, struct range stack, uintptr_t sp)
{
	uintptr_t limit = larger(align_up(stack.start, PAIR), sp - LEFTOVERS_LIMIT),
		  known = align_down(sp - 1, PROBE_STEP);

	known = dead_stack->readable ? smaller(dead_stack->readable, known) : known;
	while (known > limit && system_can_read(known - PROBE_STEP))
		known -= PROBE_STEP;
	dead_stack->readable = known;
	return larger(limit, known);
}

struct departure {
	struct dead_stack *dead_stack;
	uintptr_t limit;
};

/* Enters a section, unless the result is empty. */
static NOINLINE struct departure prepare_departure(uintptr_t sp)
{
	struct thread *self = ENGINE_ENTER();
	struct range stack = { 0 };
	struct dead_stack *dead_stack = self ? coroutines_find(sp - 1, &stack) : NULL;

	if (self && !dead_stack && range_holds(self->walk.stack, sp)) {
		dead_stack = &self->dead_stack;
		stack = self->walk.stack;
	}
	/* A coroutine's stack may have no room for the frame of the signal that stops the thread. */
	if (self)
		signals_lend_stack(self);
	if (self && !dead_stack)
		section_leave();
	return (struct departure){ dead_stack, dead_stack ? readable_limit(dead_stack, stack, sp) : 0 };
}

/* Notes that all below `sp` is dead. No call may follow, since it would change that memory. */
ALWAYS_INLINE void depart(uintptr_t sp)
{
	struct departure departure = prepare_departure(align_down(sp, PAIR));

	if (departure.dead_stack) {
		dead_stack_measure(departure.dead_stack, departure.limit, align_down(sp, PAIR));
		section_leave();
	}
}

/* These two end in a tail call: a saved context may be resumed more than once, when a frame of ours would be gone. */
EXPORT int swapcontext(ucontext_t *oucp, const ucontext_t *ucp)
{
	__typeof__(&swapcontext) real = NEXT(swapcontext);

	depart((uintptr_t)__builtin_dwarf_cfa());
	return real(oucp, ucp);
}

EXPORT int setcontext(const ucontext_t *ucp)
{
	__typeof__(&setcontext) real = NEXT(setcontext);

	depart((uintptr_t)__builtin_dwarf_cfa() - USED_BY_SETCONTEXT);
	return real(ucp);
}

#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h
#define ARGUMENTS a, b, c, d, e, f, g, h
enum { MOST_ARGUMENTS = 8 };
typedef void coroutine_function(PARAMETERS);

/* A coroutine that returns goes on to its successor without a call that a wrapper would see. */
static void run_coroutine(coroutine_function *function, PARAMETERS)
{
	function(ARGUMENTS);
	depart((uintptr_t)__builtin_dwarf_cfa() - USED_BY_SETCONTEXT);
}

static NOINLINE void add_stack(const ucontext_t *context)
{
	struct range stack = { (uintptr_t)context->uc_stack.ss_sp,
			       (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size };
	struct thread *self = stack.start < stack.end ? ENGINE_ENTER() : NULL;

	if (!self)
		return;
	coroutines_add(stack);
	/* In a local array, the stack pointer no longer tells how much room there is. */
	if (range_holds(self->usable_stack, stack.start) && stack.end - stack.start < ROOM_FOR_WRAPPERS)
		self->usable_stack.end = self->usable_stack.start;
	section_leave();
}

/* Until the coroutine starts, all that an earlier one has left on its stack is dead. */
static NOINLINE void make_wrapped(ucontext_t *context, coroutine_function *function, int count, const long *with)
{
	struct registers start;
	long given[MOST_ARGUMENTS] = { 0 };

	for (int i = 0; i < count; i++)
		given[i] = with[i];
	NEXT(makecontext)
	(context, (void (*)(void))run_coroutine, 1 + MOST_ARGUMENTS, function, given[0], given[1], given[2], given[3],
	 given[4], given[5], given[6], given[7]);
	arch_registers_of_context(context, &start);
	depart(start.value[REGISTER_SP]);
}

static NOINLINE void make_with_few(ucontext_t *context, coroutine_function *function, int count, PARAMETERS)
{
	make_wrapped(context, function, count, (const long[]){ ARGUMENTS });
}

/* With still more arguments it ends in a tail call, which also passes on those that lie further up the stack. */
EXPORT void wrapped_makecontext(ucontext_t *context, coroutine_function *function, int count,
				PARAMETERS) __asm__("makecontext");
void wrapped_makecontext(ucontext_t *context, coroutine_function *function, int count, PARAMETERS)
{
	add_stack(context);
	if (count <= MOST_ARGUMENTS)
		return make_with_few(context, function, count, ARGUMENTS);
	NEXT(makecontext)(context, (void (*)(void))function, count, ARGUMENTS);
}
