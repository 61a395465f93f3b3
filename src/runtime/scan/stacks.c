#include "runtime/scan/stacks.h"

#include "runtime/base/process.h"
#include "runtime/base/range_set.h"
#include "runtime/os/glibc.h"
#include "runtime/os/loader.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/resources/coroutines.h"
#include "runtime/resources/mappings.h"
#include "runtime/scan/dead_memory.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/step.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MAX_FRAMES = 256, LARGEST_FRAME = 1 << 20, TRAMPOLINE_SIZE = 64 };

/* The thread's frames, cut wherever they pass from one stack to another. Innermost first. */
struct walked {
	struct range segments[MAX_STACK_SEGMENTS];
	size_t count;
	bool ends_in_coroutine; /* the last segment is all of a coroutine's frames */
	bool is_cut;            /* there are more frames */
	uintptr_t end_of_main;  /* where the frames of main end, or 0 */
};

/* The main thread's stack is mapped only as far as it has grown. */
static uintptr_t lowest_mapped(struct range stack)
{
	uintptr_t low = align_down(stack.end, system_page_size);

	while (low - system_page_size >= stack.start &&
	       SYSCALL(SYS_msync, low - system_page_size, 1, MS_ASYNC) != -ENOMEM)
		low -= system_page_size;
	return low - system_page_size >= stack.start ? low : stack.start;
}

/* Where a function that makecontext has started returns to. */
static uintptr_t end_of_coroutines(void)
{
	static _Alignas(16) uintptr_t stack[32];
	static ucontext_t context;
	static struct registers entry;

	if (!entry.pc) {
		context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
		IN_LIBC(makecontext)(&context, abort, 0);
		arch_registers_of_context(&context, &entry);
		step_to_caller(&entry);
	}
	return entry.pc;
}

/*
 * A system call of libc's or the runtime's is in a function that keeps nothing below the stack pointer or in vector
 * registers. What lies there is left over, and would hide leaks. An inline system call promises no such thing.
 */
static bool is_in_call(const struct snapshot *point)
{
	if (!point->context || !arch_in_system_call(point->context))
		return !point->context;
	const struct link_map *object = loader_find(point->registers.pc).object;

	return symbols_is_libc(object) || object == symbols_self();
}

static struct walked walk_frames(const struct snapshot *point)
{
	struct definition start = symbols_in(symbols_libc(), "__libc_start_main");
	struct range start_code = { (uintptr_t)start.address, (uintptr_t)start.address + start.size };
	struct registers registers = point->registers;
	uintptr_t sp = registers.value[REGISTER_SP];
	struct walked walked = { { { sp - (is_in_call(point) && !point->uses_red_zone ? 0 : RED_ZONE), sp } }, 1 };

	for (int i = 0; i < MAX_FRAMES; i++) {
		uintptr_t callee_pc = registers.pc, callee_sp = sp;

		/* libc's frames outside main are not live: their unused slots hold what constructors left there. */
		if (range_holds(start_code, callee_pc - 1)) {
			walked.end_of_main = callee_sp;
			break;
		}
		walked.is_cut = i == MAX_FRAMES - 1;
		walked.ends_in_coroutine = callee_pc - end_of_coroutines() < TRAMPOLINE_SIZE;
		if (walked.ends_in_coroutine || !step_to_caller(&registers))
			break;
		/* Since glibc 2.34 there are two. */
		if (range_holds(start_code, registers.pc - 1) && symbols_is_libc(loader_find(callee_pc - 1).object)) {
			walked.end_of_main = callee_sp;
			break;
		}
		sp = registers.value[REGISTER_SP];
		if (!registers.interrupted && sp - callee_sp < LARGEST_FRAME)
			walked.segments[walked.count - 1].end = sp;
		else if (walked.count < MAX_STACK_SEGMENTS)
			walked.segments[walked.count++] = (struct range){ sp - RED_ZONE, sp };
		else
			break;
	}
	return walked;
}

static struct range signal_stack_of(const struct snapshot *point)
{
	stack_t stack = { 0 };

	if (point->context)
		stack = point->context->uc_stack;
	else
		SYSCALL(SYS_sigaltstack, NULL, &stack);
	return stack.ss_flags & SS_DISABLE
		       ? (struct range){ 0 }
		       : (struct range){ (uintptr_t)stack.ss_sp, (uintptr_t)stack.ss_sp + stack.ss_size };
}

/* Programs free their signal stack without telling the kernel, and the memory may have found another use. */
static bool is_still_signal_stack(const struct marker *marker, const struct local *theirs, struct range stack)
{
	struct block block;

	if (!stack.start || stack.start != theirs->signal_stack.start)
		return false;
	if (block_index_find(&marker->index, stack.start, &block))
		return block.site == theirs->signal_stack_site && stack.end <= block.address + block.size;
	return range_set_holds(&mappings, stack.start) ? !theirs->signal_stack_is_unmapped
						       : modules_at(stack.start) != NULL;
}

void stacks_find_live(struct marker *marker, uintptr_t descriptor, const struct snapshot *point,
		      struct thread_stacks *stacks)
{
	struct range own = glibc_stack_of(descriptor), signals = signal_stack_of(point);
	struct walked walked = walk_frames(point);
	struct range own_live = { UINTPTR_MAX, walked.end_of_main && range_holds(own, walked.end_of_main)
						       ? walked.end_of_main
						       : own.end };
	uintptr_t signals_live = signals.end;

	*stacks = (struct thread_stacks){ glibc_tid_of(descriptor), *point, .signal_stack = signals.start };
	if (own.start == own.end)
		process_give_up("the bounds of a thread's stack are unknown; was it started without pthread_create?");
	for (const struct range *segment = walked.segments; segment < walked.segments + walked.count; segment++) {
		bool is_signal_stack = range_holds(signals, segment->end - 1);

		if (is_signal_stack)
			signals_live = smaller(signals_live, segment->start);
		else if (range_holds(own, segment->end - 1))
			own_live.start = smaller(own_live.start, segment->start);
		/* Each signal frame lies above its handler's, and holds the registers of what it interrupted. */
		if (is_signal_stack || !range_holds(own, segment->end - 1))
			stacks->live[stacks->live_count++] =
				(struct range){ segment->start, is_signal_stack ? signals.end : segment->end };
	}
	if (walked.ends_in_coroutine) {
		struct range frames = walked.segments[walked.count - 1], stack = coroutines_stack_at(frames.end - 1);
		uintptr_t lowest = frames.start;

		/* A signal handler without a stack of its own runs further down on the same one. */
		for (size_t i = 0; i < walked.count; i++)
			lowest = range_holds(stack, walked.segments[i].end - 1)
					 ? smaller(lowest, walked.segments[i].start)
					 : lowest;
		if (range_holds(stack, frames.start))
			dead_memory_add(&marker->dead, (struct range){ stack.start, lowest });
	}
	/* No frame leads from a coroutine back to the thread's own stack, even if it runs in a local array there. */
	if (walked.ends_in_coroutine || own_live.start == UINTPTR_MAX ||
	    (walked.is_cut && coroutines_stack_at(own_live.start).end))
		own_live.start = lowest_mapped(own);
	stacks->live[stacks->live_count++] = own_live;
	if (!glibc_is_main_thread(descriptor))
		dead_memory_add(&marker->dead, (struct range){ own.start, own_live.start });
	if (signals_live < signals.end || is_still_signal_stack(marker, glibc_local_of(descriptor), signals))
		dead_memory_add(&marker->dead, (struct range){ signals.start, signals_live });
}

static void mark_object(struct marker *marker, struct trace_root root, const void *object, size_t size)
{
	marker_add_root(marker, root, (struct range){ (uintptr_t)object, (uintptr_t)object + size });
}

static void mark_registers(struct marker *marker, struct trace_root root, const struct snapshot *point)
{
	struct register_areas vectors = point->context ? arch_vector_registers(point->context, is_in_call(point))
						       : (struct register_areas){ 0 };

	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		if (point->registers.known >> i & 1)
			mark_object(marker, root, &point->registers.value[i], sizeof(uintptr_t));
	mark_object(marker, root, &point->vectors, sizeof point->vectors);
	for (size_t i = 0; i < COUNT_OF(vectors.areas); i++)
		marker_add_registers(marker, root, vectors.areas[i]);
}

void stacks_mark(struct marker *marker, const struct thread_stacks *stacks)
{
	struct trace_root root = { .kind = ROOT_STACK, .tid = stacks->tid };

	if (!(marker_unused_roots & SANITIZER_REGISTERS))
		mark_registers(marker, root, &stacks->point);
	if (marker_unused_roots & SANITIZER_STACKS)
		return;
	marker_keep(marker, root, stacks->signal_stack);
	for (const struct range *live = stacks->live; live < stacks->live + stacks->live_count; live++) {
		marker_keep(marker, root, live->end - 1);
		marker_add_root(marker, root, *live);
	}
}
