#include "runtime/engine/injection.h"

#include "common/injection_format.h"
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/crash.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/side_stack.h"
#include "runtime/frameworks/test_case.h"
#include "runtime/os/symbols.h"
#include "runtime/output/journal.h"
#include "runtime/output/launch_file.h"
#include "runtime/output/trace_writer.h"
#include "runtime/record/context.h"
#include "runtime/record/keys.h"
#include "runtime/unwind/modules.h"

#include <errno.h>

_Atomic bool injection_sees_allocations, injection_sees_other_calls;

static bool lists_calls;
static struct trace_launch_and_exit launch_and_exit;

/* Guarded by the lock. A forked child lists only what its parent has not. */
static struct map listed_keys;
static struct vector calls;

/* The thread that sets the first writes the others. */
static _Atomic bool has_failed;
static struct trace_injected failure;
static const struct test_case *_Atomic test_to_end_with;
static _Atomic bool is_over;
/* The C++ library's operator new tries malloc once more before it calls the new-handler or throws. */
static const struct thread *_Atomic retrying_thread;

/* The thread that sets the first writes the second. */
static _Atomic bool has_caught_fault;
static struct trace_crash caught_crash;

/* A debugger's breakpoint here stops at the call that fails. */
EXPORT void leaktrace_call_fails(void);
NOINLINE void leaktrace_call_fails(void)
{
	__asm__ volatile("");
}

static void see_allocations(bool sees)
{
	injection_sees_allocations = sees;
	thread_avoids_fast_paths = sees || journal_purpose() == PURPOSE_EXPLAIN;
}

void injection_start(void)
{
	if (!settings.inject)
		return;
	if (settings.sample)
		process_refuse("leaktrace: INJECT needs every stack, so it cannot be used with SAMPLE\n");
	lists_calls = settings.inject == KEY_OF_NO_CALL;
	launch_and_exit.launch = process.image;
	keys_start();
	see_allocations(lists_calls || !(settings.inject & KEY_IS_OF_IO));
	injection_sees_other_calls = lists_calls || settings.inject & KEY_IS_OF_IO;
	if (journal_purpose() == PURPOSE_LIST_CALLS)
		launch_file_write();
}

/* A child of the failed process does not end the run. */
void injection_restart_in_child(void)
{
	calls.count = 0;
	test_to_end_with = NULL;
	caught_crash = (struct trace_crash){ 0 };
}

/* The loader gets at malloc directly, and through libc. */
static bool is_for_loader(context_id site)
{
	for (site = tree_node(site)->parent; site >= CHUNK_NODES; site = tree_node(site)->parent) {
		const struct module *module = modules_by_id(frames_describe(tree_node(site)->frame).module);

		if (!module || (!(module->facts.flags & MODULE_LEAKTRACE) && !symbols_is_libc(module->object)))
			return module && module->is_loader;
	}
	return false;
}

static uint64_t key_of_call(context_id site, enum heap_function function)
{
	return (keys_of(site) >> (64 - KEY_BITS) & ~KEY_IS_OF_IO) | 1ULL << (KEY_BITS - 1) |
	       ((int)function >= BLOCK_FUNCTIONS ? KEY_IS_OF_IO : 0);
}

static void list_call(context_id site, enum heap_function function, int error)
{
	if (keys_has_seen(site) || !process_is_current())
		return;
	uint64_t key = key_of_call(site, function);

	if (is_for_loader(site))
		return;
	lock_acquire();
	struct trace_call *call = map_get(&listed_keys, key) ? NULL : VECTOR_PUSH(&calls, struct trace_call);

	if (call) {
		*call = (struct trace_call){ key, site, error };
		map_put(&listed_keys, key, 1);
	}
	lock_release();
}

static bool fails(context_id site, enum heap_function function, int error)
{
	if (site < CHUNK_NODES)
		return false;
	if (lists_calls)
		list_call(site, function, error);
	if (lists_calls || key_of_call(site, function) != settings.inject || !process_is_current() ||
	    atomic_exchange(&has_failed, true))
		return false;
	failure = (struct trace_injected){ settings.inject, site, .error = error };
	injection_sees_other_calls = false;
	journal_note_injection();
	test_to_end_with = journal_purpose() == PURPOSE_END_WITH_TEST ? test_case_current() : NULL;
	see_allocations(true);
	leaktrace_call_fails();
	return true;
}

/* As with the real one, realloc does not fail to shrink a block. */
static bool allocation_fails(struct thread *self, context_id site, const struct request *request, uintptr_t replaced)
{
	bool is_new = heap_function_family(request->function) != FAMILY_MALLOC;
	struct block old = { 0 };

	if (retrying_thread == self) {
		retrying_thread = is_new ? self : NULL;
		return true;
	}
	if (has_failed && !test_to_end_with && !retrying_thread)
		see_allocations(false);
	if (has_failed || request->function == FUNCTION_GUARDED_ALLOC)
		return false;
	if (replaced)
		blocks_find(replaced, &old);
	if (request->size <= old.size || !fails(site, request->function, ENOMEM))
		return false;
	failure.replaced = tree_is_own(old.site) ? old.site : 0;
	retrying_thread = is_new ? self : NULL;
	return true;
}

bool injection_fails_allocation(struct thread *self, context_id site, const struct request *request, uintptr_t replaced)
{
	bool result = allocation_fails(self, site, request, replaced);

	thread_update_fast_paths(self);
	if (result && request->error)
		*request->error = ENOMEM;
	if (result)
		errno = ENOMEM;
	return result;
}

bool injection_is_over(void)
{
	const struct test_case *test = test_to_end_with;

	if (!test || test == test_case_current() || !process_is_current() || atomic_exchange(&is_over, true))
		return false;
	journal_note_cut();
	return true;
}

struct other_call {
	struct thread *self;
	struct caller caller;
	enum heap_function function;
	int error;
	bool fails;
};

static void decide(void *data)
{
	struct other_call *call = data;

	call->fails = fails(context_of_resource(call->self, call->function, call->caller), call->function, call->error);
	thread_update_fast_paths(call->self);
}

NOINLINE bool injection_fails_call(enum heap_function function, int error)
{
	struct other_call call = { .caller = THIS_CALLER(), .function = function, .error = error };

	/* A vfork child must not change its parent's records. */
	if ((local.has_vforked && !process_is_current()) || !(call.self = engine_enter(call.caller.sp)))
		return false;
	if (!LOAD_RELAXED(&pause_is_in_use) || !pause_applies(call.self))
		side_stack_call(call.self, decide, &call);
	section_leave();
	return call.fails;
}

/* Garbage collectors and the like fault on purpose, but mostly elsewhere, and not only after a failed call. */
void injection_note_caught_fault(siginfo_t *info, ucontext_t *context)
{
	enum { NULL_PAGES = 64 << 10 };
	struct snapshot own = { .context = context, .crash = info };

	if (!settings.inject || info->si_code <= 0 || !process_is_current() ||
	    ((uintptr_t)info->si_addr >= NULL_PAGES && !test_case_current()) ||
	    atomic_exchange(&has_caught_fault, true) || !has_failed)
		return;
	struct thread *self = ENGINE_ENTER();

	if (self) {
		arch_registers_of_context(context, &own.registers);
		caught_crash = crash_describe_caught(self, &own);
		section_leave();
	}
}

struct trace_crash injection_caught_crash(void)
{
	return caught_crash;
}

void injection_note_exit(const struct snapshot *own)
{
	struct thread *self = settings.inject && own && !is_over ? ENGINE_ENTER() : NULL;

	if (self) {
		launch_and_exit.exit = context_of_registers(self, own->registers);
		section_leave();
	}
}

void injection_write(void)
{
	if (!settings.inject)
		return;
	launch_and_exit.has_caught_fault = lists_calls ? has_caught_fault : caught_crash.signal != 0;
	RECORD(trace_stream_add, TRACE_LAUNCH_AND_EXIT, PIECE(launch_and_exit));
	trace_writer_select_stack(launch_and_exit.exit);
	VECTOR_EACH (struct trace_call, call, &calls) {
		RECORD(trace_stream_add, TRACE_CALL, PIECE(*call));
		trace_writer_select_stack(call->site);
	}
	if (failure.key) {
		RECORD(trace_stream_add, TRACE_INJECTED, PIECE(failure), STRING_PIECE(""), STRING_PIECE(""));
		trace_writer_select_stack(failure.site);
		trace_writer_select_stack(failure.replaced);
	}
}

/* A framework that forks gives each test a process. */
void injection_finish(void)
{
	if (test_to_end_with && process.forked)
		journal_note_cut();
	journal_end_if_cut();
}

bool injection_has_happened(void)
{
	return has_failed;
}
