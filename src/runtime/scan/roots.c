#include "runtime/scan/roots.h"

#include "runtime/heap/heap.h"
#include "runtime/os/fault.h"
#include "runtime/os/glibc.h"
#include "runtime/os/process.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/record/mappings.h"
#include "runtime/record/thread.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/step.h"

#include <stdlib.h>

enum { MAX_FOREIGN_FRAMES = 256, STACK_PROBE_STEP = 4096 };

struct threads {
	struct marker *marker;
	const struct standpoint *own;
};

static void mark_module(struct marker *marker, const struct module *module)
{
	/* Another allocator's data is its own state. glibc's lies among data that does count: see marker.in_libc. */
	if (!module->object || module->facts.flags & MODULE_LEAKTRACE ||
	    (module->object == heap.object && heap.kind != HEAP_GLIBC && heap.kind != HEAP_UNKNOWN))
		return;
	struct trace_root root = { .kind = ROOT_GLOBAL, .module = module->facts.id };

	if (!module->segment_count)
		marker_add_root(marker, root, (struct range){ module->facts.start, module->facts.end });
	for (const Elf64_Phdr *segment = module->segments; segment < module->segments + module->segment_count;
	     segment++) {
		uintptr_t start = module->facts.bias + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
			marker_add_root(marker, root, (struct range){ start, start + segment->p_memsz });
	}
}

struct module_visit {
	struct marker *marker;
	const struct module *module;
};

static void mark_visited_module(void *data)
{
	const struct module_visit *visit = data;

	mark_module(visit->marker, visit->module);
}

static void mark_registers(struct marker *marker, struct trace_root root, const struct standpoint *point)
{
	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		if (point->registers.known >> i & 1)
			marker_add_root(marker, root,
					(struct range){ (uintptr_t)&point->registers.value[i],
							(uintptr_t)&point->registers.value[i + 1] });
	/* During a system call they hold only leftovers, which would hide leaks. */
	if (point->context && !arch_in_system_call(point->context))
		marker_add_root(marker, root, arch_vector_registers(point->context));
}

/* The main thread's stack is mapped only as far as it has grown. */
static uintptr_t lowest_mapped(struct range stack)
{
	uintptr_t low = align_down(stack.end, STACK_PROBE_STEP);
	unsigned char resident;

	while (low - STACK_PROBE_STEP >= stack.start &&
	       SYSCALL(SYS_mincore, align_down(low - 1, process.page_size), 1, &resident) == 0)
		low -= STACK_PROBE_STEP;
	return low;
}

/*
 * The thread runs on another stack. That one is in a block, a mapping or a global, and so is scanned anyway, or it is
 * the signal stack. From a signal handler the frames lead back to the thread's own stack; from a coroutine they do not,
 * and all of that has to count.
 */
static uintptr_t mark_foreign_stack(struct marker *marker, struct trace_root root, struct registers registers,
				    struct range stack)
{
	uintptr_t start = registers.value[REGISTER_SP], end = start;

	marker_keep(marker, root, start);
	for (int i = 0; i < MAX_FOREIGN_FRAMES && step_to_caller(&registers); i++) {
		uintptr_t sp = registers.value[REGISTER_SP];

		if (range_holds(stack, sp)) {
			marker_add_root(marker, root, (struct range){ start - RED_ZONE, end });
			mark_registers(marker, root, &(struct standpoint){ registers });
			return sp - RED_ZONE;
		}
		end = sp - start < (1 << 20) ? sp : end;
	}
	marker_add_root(marker, root, (struct range){ start - RED_ZONE, end });
	return lowest_mapped(stack);
}

/* Where a function that makecontext has started returns to. */
static uintptr_t end_of_coroutines(void)
{
	static _Alignas(16) uintptr_t stack[32];
	static ucontext_t context;
	static struct registers entry;

	if (!entry.pc) {
		context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
		((__typeof__(&makecontext))symbols_in(symbols_libc(), "makecontext").address)(&context, abort, 0);
		arch_registers_of_context(&context, &entry);
		step_to_caller(&entry);
	}
	return entry.pc;
}

static bool is_in_libc(uintptr_t pc)
{
	const struct module *module = modules_at(pc);

	return module && module->object == symbols_libc();
}

/*
 * A local array may serve as a coroutine's stack or the signal stack; then frames below the stack pointer are live.
 * libc's frames outside main are not: their unused slots hold what constructors left there.
 */
static struct range live_frames(struct registers registers, struct range stack)
{
	struct definition start = symbols_in(symbols_libc(), "__libc_start_main");
	struct range start_code = { (uintptr_t)start.address, (uintptr_t)start.address + start.size };
	struct range live = { registers.value[REGISTER_SP], stack.end };

	for (int i = 0; i < MAX_FOREIGN_FRAMES; i++) {
		uintptr_t callee_pc = registers.pc, callee_sp = registers.value[REGISTER_SP];

		if (!step_to_caller(&registers))
			break;
		if (registers.pc == end_of_coroutines())
			return (struct range){ lowest_mapped(stack), stack.end };
		if (range_holds(start_code, registers.pc - 1) && is_in_libc(callee_pc - 1))
			return (struct range){ live.start, callee_sp };
		if (registers.interrupted && range_holds(stack, registers.value[REGISTER_SP]))
			live.start = smaller(live.start, registers.value[REGISTER_SP] - RED_ZONE);
	}
	return live;
}

static void mark_stack(struct marker *marker, uintptr_t descriptor, const struct standpoint *point)
{
	struct trace_root root = { .kind = ROOT_STACK, .tid = glibc_tid_of(descriptor) };
	struct range stack = glibc_stack_of(descriptor);
	uintptr_t sp = point->registers.value[REGISTER_SP];
	/* The C library's wrappers of system calls keep nothing below the stack pointer that they need afterwards. */
	bool has_red_zone = point->context && !arch_in_system_call(point->context);

	if (stack.start == stack.end)
		process_give_up("the bounds of a thread's stack are unknown; was it started without pthread_create?");
	mark_registers(marker, root, point);
	if (range_holds(stack, sp)) {
		stack = live_frames(point->registers, stack);
		stack.start = smaller(stack.start, sp - (has_red_zone ? RED_ZONE : 0));
	} else {
		stack.start = mark_foreign_stack(marker, root, point->registers, stack);
	}
	marker_add_root(marker, root, stack);
}

/* The allocator's part is its own state: jemalloc, for one, keeps rounded addresses of blocks there. */
static void mark_static_tls(struct marker *marker, struct trace_root root, uintptr_t descriptor)
{
	struct range tls = glibc_tls_of(descriptor);

	if (heap.tls.start) {
		marker_add_root(marker, root,
				(struct range){ tls.start, glibc_tls_counterpart(descriptor, heap.tls.start) });
		tls.start = glibc_tls_counterpart(descriptor, heap.tls.end);
	}
	marker_add_root(marker, root, tls);
}

static void mark_thread(uintptr_t descriptor, void *data)
{
	const struct threads *threads = data;
	struct marker *marker = threads->marker;
	struct trace_root root = { .kind = ROOT_TLS, .tid = glibc_tid_of(descriptor) };
	const struct local *theirs = glibc_local_of(descriptor);
	struct standpoint point = { .context = root.tid ? theirs->stopped : NULL };

	/* A thread that has finished but awaits joining has no stack any more, yet its result is in the descriptor. */
	mark_static_tls(marker, root, descriptor);
	marker_add_root(marker, root, glibc_dtv_of(descriptor));
	if (point.context)
		arch_registers_of_context(point.context, &point.registers);
	if (point.context || theirs == &local)
		mark_stack(marker, descriptor, theirs == &local ? threads->own : &point);
	if (root.tid && theirs->thread)
		marker_add_root(marker, (struct trace_root){ .kind = ROOT_STACK, .tid = root.tid },
				theirs->thread->resizing);
}

static void mark_threads(void *data)
{
	if (!glibc_each_thread(mark_thread, data))
		process_give_up("the C library's list of threads is damaged");
}

static void mark_if_untracked(struct block *block, void *marker)
{
	if (!tree_is_own(block->site))
		marker_add_root(marker, (struct trace_root){ .kind = ROOT_UNTRACKED },
				(struct range){ block->address, block->address + block->size });
}

void roots_mark_all(struct marker *marker, const struct standpoint *own)
{
	/* Globals come first: of all that may point to a block, they have the most telling names. */
	for (const struct module *module = modules_first(); module; module = module->next)
		fault_try(mark_visited_module, &(struct module_visit){ marker, module });
	/* Otherwise a stale word on a stack would seem to hold the rest of a global's list. */
	marker_mark_reachable(marker);
	if (fault_try(mark_threads, &(struct threads){ marker, own }))
		process_give_up("a thread's descriptor could not be read");
	marker_add_root(marker, (struct trace_root){ .kind = ROOT_STACK, .tid = process.pid }, process.startup_vectors);
	VECTOR_EACH (struct range, range, &mappings.ranges)
		marker_add_root(marker, (struct trace_root){ .kind = ROOT_MAPPING, .address = range->start }, *range);
	if (marker->census.untracked_blocks)
		marker_each_block(marker, mark_if_untracked);
}
