#include "runtime/scan/roots.h"

#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/os/fault.h"
#include "runtime/os/glibc.h"
#include "runtime/record/thread.h"
#include "runtime/resources/coroutines.h"
#include "runtime/resources/mappings.h"
#include "runtime/resources/registry.h"
#include "runtime/scan/dead_memory.h"
#include "runtime/scan/stacks.h"
#include "runtime/unwind/modules.h"

struct threads {
	struct marker *marker;
	const struct snapshot *own;
	struct vector stacks; /* of struct thread_stacks */
};

static void mark_around(struct marker *marker, struct trace_root root, struct range memory, struct range left_out)
{
	if (range_holds(memory, left_out.start)) {
		marker_add_root(marker, root, (struct range){ memory.start, left_out.start });
		memory.start = left_out.end;
	}
	marker_add_root(marker, root, memory);
}

/* No allocator's state is a root: it keeps old pointers to free memory, which may now lie inside a block. */
static void mark_module(struct marker *marker, const struct module *module)
{
	const struct allocator_library *library = allocator_library_of(module->object);
	struct trace_root root = { .kind = ROOT_GLOBAL, .module = module->facts.id };

	if (!module->object || module->facts.flags & MODULE_LEAKTRACE || (library && library->is_only_allocator))
		return;
	if (!library && allocator_is_defined_in(module->object))
		process_add_notice("blocks from the own functions of an allocator that was loaded late, or is linked "
				   "into another file, are not checked");
	if (!module->segment_count)
		mark_around(marker, root, (struct range){ module->facts.start, module->facts.end },
			    allocator_state_in_libc());
	for (const Elf64_Phdr *segment = module->segments; segment < module->segments + module->segment_count;
	     segment++) {
		uintptr_t start = module->facts.bias + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
			mark_around(marker, root, (struct range){ start, start + segment->p_memsz },
				    allocator_state_in_libc());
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

static void find_thread_stacks(uintptr_t descriptor, void *data)
{
	struct threads *threads = data;
	const struct local *theirs = glibc_local_of(descriptor);
	struct snapshot point = { .context = glibc_tid_of(descriptor) ? theirs->stopped : NULL };
	struct thread_stacks *stacks =
		point.context || theirs == &local ? VECTOR_PUSH(&threads->stacks, struct thread_stacks) : NULL;

	if (point.context)
		arch_registers_of_context(point.context, &point.registers);
	if (stacks)
		stacks_find_live(threads->marker, descriptor, theirs == &local ? threads->own : &point, stacks);
	if (stacks && theirs->thread)
		dead_memory_add(&threads->marker->dead, coroutines_dead_part(&theirs->thread->dead_stack));
}

static void add_dead_stack(const struct dead_stack *dead_stack, void *marker)
{
	dead_memory_add(&((struct marker *)marker)->dead, coroutines_dead_part(dead_stack));
}

/* An allocator's part is its own state: jemalloc, for one, keeps rounded addresses of blocks there. */
static void mark_static_tls(struct marker *marker, struct trace_root root, uintptr_t descriptor)
{
	struct range tls = glibc_tls_of(descriptor);

	for (const struct allocator_library *library = allocator_libraries(); library->object; library++) {
		if (!library->tls.start)
			continue;
		marker_add_root(marker, root,
				(struct range){ tls.start, glibc_tls_counterpart(descriptor, library->tls.start) });
		tls.start = glibc_tls_counterpart(descriptor, library->tls.end);
	}
	marker_add_root(marker, root, tls);
}

/* A thread that has finished but awaits joining has no stack any more, yet its result is in the descriptor. */
static void mark_thread(uintptr_t descriptor, void *data)
{
	struct marker *marker = ((const struct threads *)data)->marker;
	struct trace_root root = { .kind = ROOT_TLS, .tid = glibc_tid_of(descriptor) };
	const struct thread *thread = glibc_local_of(descriptor)->thread;

	mark_static_tls(marker, root, descriptor);
	marker_add_root(marker, root, glibc_dtv_of(descriptor));
	if (root.tid && thread)
		marker_add_root(marker, (struct trace_root){ .kind = ROOT_STACK, .tid = root.tid },
				blocks_being_resized(&thread->blocks));
}

struct iteration {
	void (*visit)(uintptr_t descriptor, void *data);
	struct threads *threads;
};

static void run_iteration(void *data)
{
	const struct iteration *iteration = data;

	if (!glibc_each_thread(iteration->visit, iteration->threads))
		process_give_up("the C library's list of threads is damaged");
}

static void each_thread(void (*visit)(uintptr_t descriptor, void *data), struct threads *threads)
{
	if (fault_try(run_iteration, &(struct iteration){ visit, threads }))
		process_give_up("a thread's descriptor could not be read");
}

static void mark_if_untracked(struct block *block, void *marker)
{
	if (!tree_is_own(block->site))
		marker_add_root(marker, (struct trace_root){ .kind = ROOT_UNTRACKED },
				(struct range){ block->address, block->address + block->size });
}

/* A forked child may have inherited a vast heap, and have changed only a few pages of it. */
static void mark_untracked(struct marker *marker)
{
	if (!marker->index.may_have_untracked_blocks || marker_has_reached_all(marker))
		return;
	if (process.forked) {
		marker_each_block(marker, BLOCKS_CHANGED, mark_if_untracked);
		if (marker_has_reached_all(marker))
			return;
	}
	marker_each_block(marker, BLOCKS_ALL, mark_if_untracked);
}

/* To LeakSanitizer a mapping is a root only as a region, so it goes when the regions do. */
static void leave_out_mapped_region(struct entry *entry, void *marker)
{
	if (entry->type == ENTRY_REGION && range_set_holds(&mappings, entry->address))
		dead_memory_add(&((struct marker *)marker)->dead,
				(struct range){ entry->address, entry->address + entry->size });
}

void roots_mark_all(struct marker *marker, const struct snapshot *own)
{
	ASSERT_WORLD_STOPPED();
	struct threads threads = { marker, own };

	each_thread(find_thread_stacks, &threads);
	coroutines_each(add_dead_stack, marker);
	if (marker_unused_roots & SANITIZER_REGIONS)
		registry_each(leave_out_mapped_region, marker);
	dead_memory_arrange(&marker->dead);
	/* Globals come first: of all that may point to a block, they have the most telling names. */
	for (const struct module *module = modules_first(); module; module = module->next)
		fault_try(mark_visited_module, &(struct module_visit){ marker, module });
	/* Otherwise a stale word on a stack would seem to hold the rest of a global's list. */
	marker_mark_reachable(marker);
	each_thread(mark_thread, &threads);
	VECTOR_EACH (struct thread_stacks, stacks, &threads.stacks)
		stacks_mark(marker, stacks);
	vector_free(&threads.stacks);
	marker_add_root(marker, (struct trace_root){ .kind = ROOT_STACK, .tid = process.pid }, process.startup_vectors);
	VECTOR_EACH (struct range, range, &mappings.ranges)
		marker_add_root(marker, (struct trace_root){ .kind = ROOT_MAPPING, .address = range->start }, *range);
	mark_untracked(marker);
}
