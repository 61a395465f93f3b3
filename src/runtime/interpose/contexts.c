/* The wrappers of makecontext and swapcontext, which tell record/coroutines of stacks and of what is dead on them. */
#include "runtime/interpose/calls.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/record/coroutines.h"

#include <ucontext.h>

/* Each switch reads this much at most; what was left further down counts as live. */
enum { LEFTOVERS_LIMIT = 8 << 10, PROBE_STEP = 4096, PAIR = 16 };

/* How far down the stack can be summed. Its bounds may include a guard page. */
static uintptr_t readable_limit(struct leftovers *leftovers, struct range stack, uintptr_t sp)
{
	uintptr_t limit = larger(align_up(stack.start, PAIR), sp - LEFTOVERS_LIMIT),
		  known = align_down(sp - 1, PROBE_STEP);

	known = leftovers->readable ? smaller(leftovers->readable, known) : known;
	while (known > limit && system_can_read(known - PROBE_STEP))
		known -= PROBE_STEP;
	leftovers->readable = known;
	return larger(limit, known);
}

struct departure {
	struct leftovers *leftovers;
	uintptr_t limit;
};

/* Enters a section, unless the result is empty. */
static NOINLINE struct departure prepare_departure(uintptr_t sp)
{
	struct thread *self = calls_enter(sp);
	struct range stack = { 0 };
	struct leftovers *leftovers = self ? coroutines_find(sp - 1, &stack) : NULL;

	if (self && !leftovers && range_holds(self->walk.stack, sp)) {
		leftovers = &self->leftovers;
		stack = self->walk.stack;
	}
	if (self && !leftovers)
		section_leave();
	return (struct departure){ leftovers, leftovers ? readable_limit(leftovers, stack, sp) : 0 };
}

/* Notes that all below `sp` is dead. No call may follow, since it would change that memory. */
ALWAYS_INLINE void depart(uintptr_t sp)
{
	struct departure departure = prepare_departure(align_down(sp, PAIR));

	if (departure.leftovers) {
		leftovers_measure(departure.leftovers, departure.limit, align_down(sp, PAIR));
		section_leave();
	}
}

/* It ends in a jump: a saved context may be resumed more than once, when a frame of ours would be gone. */
EXPORT int swapcontext(ucontext_t *oucp, const ucontext_t *ucp)
{
	__typeof__(&swapcontext) real = NEXT(swapcontext);

	depart((uintptr_t)__builtin_dwarf_cfa());
	return real(oucp, ucp);
}

typedef void coroutine_function(long a, long b, long c);

/* A coroutine that returns goes on to its successor without a call that a wrapper would see. */
static void run_coroutine(coroutine_function *function, long a, long b, long c)
{
	enum { USED_ON_THE_WAY = 32 };

	function(a, b, c);
	depart((uintptr_t)__builtin_dwarf_cfa() - USED_ON_THE_WAY);
}

static NOINLINE void add_stack(const ucontext_t *context)
{
	struct range stack = { (uintptr_t)context->uc_stack.ss_sp,
			       (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size };
	struct thread *self = stack.start < stack.end ? calls_enter((uintptr_t)__builtin_dwarf_cfa()) : NULL;

	if (!self)
		return;
	coroutines_add(stack);
	/* In a local array, the stack pointer no longer tells how much room there is. */
	if (range_holds(self->roomy_stack, stack.start) && stack.end - stack.start < ROOM_FOR_WRAPPERS)
		self->roomy_stack.end = self->roomy_stack.start;
	section_leave();
}

static NOINLINE void make_wrapped(ucontext_t *context, coroutine_function *function, long a, long b, long c)
{
	NEXT(makecontext)(context, (void (*)(void))run_coroutine, 4, function, a, b, c);
}

/* With more than three arguments it ends in a jump, which also passes on those that lie on the stack. */
EXPORT void wrapped_makecontext(ucontext_t *context, coroutine_function *function, int count, long a, long b, long c,
				long d, long e) __asm__("makecontext");
void wrapped_makecontext(ucontext_t *context, coroutine_function *function, int count, long a, long b, long c, long d,
			 long e)
{
	add_stack(context);
	if (count <= 3)
		return make_wrapped(context, function, a, b, c);
	NEXT(makecontext)(context, (void (*)(void))function, count, a, b, c, d, e);
}
