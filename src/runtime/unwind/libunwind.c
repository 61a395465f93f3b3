#include "runtime/unwind/libunwind.h"

#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/os/glibc.h"
#include "runtime/os/loader.h"
#include "runtime/os/symbols.h"
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/libunwind_imports.h"

#include <errno.h>

enum {
	MAX_OWN_FRAMES = 16,
	CURSOR_WORDS = 4096,   /* the largest that unw_cursor_t has been */
	INIT_SIGNAL_FRAME = 1, /* UNW_INIT_SIGNAL_FRAME */
	STACK_NEEDED = 12 << 10,
	STACK_TO_CLEAR = 3 << 10, /* unw_backtrace's frame, which holds a copy of the registers */
	/* unw_backtrace is many times faster than unw_step, but fills a cache of 256 KiB for each thread. */
	STACKS_BEFORE_CACHING = 64,
};

/* Declared here, so that the build needs no libunwind. Its register numbers are DWARF's. */
static struct {
	int (*init_local)(void *cursor, ucontext_t *context, int flags);
	int (*step)(void *cursor);
	int (*get_register)(void *cursor, int number, uintptr_t *value);
	int (*backtrace)(uintptr_t *addresses, int limit);
	void (*flush_cache)(void *address_space, uintptr_t start, uintptr_t end);
	void **address_space;
} library;

static bool is_loaded;
static struct range loader;
static _Atomic uint32_t flushed_generation; /* the frames_unloads of libunwind's shared cache */

/* It stays off the thread's stack, which may be small, and where old registers would hide leaks. */
struct libunwind_space {
	struct range stack; /* the thread's own */
	uint32_t count;
	struct found_frame {
		uintptr_t pc, sp;
		frame_id frame;
	} found[WALK_LIMIT]; /* innermost first */
	uintptr_t addresses[MAX_OWN_FRAMES + WALK_LIMIT];
	ucontext_t context;
	uintptr_t cursor[CURSOR_WORDS];
};

/* Like unw_backtrace's cache, these end with the thread. */
static _Thread_local struct {
	uint32_t stacks;     /* up to STACKS_BEFORE_CACHING */
	uint32_t generation; /* the frames_unloads at which its cache began */
} this_thread __attribute__((tls_model("initial-exec")));

static uint32_t frame_limit(void)
{
	return (uint32_t)settings.depth + 3 * CUT_SLACK;
}

/* On arm64, libunwind gives each return address less one. */
static uintptr_t code_address(uintptr_t address)
{
	return align_up(machine_code_address(address), INSTRUCTION_ALIGNMENT);
}

/* Generated code has no name to show, and in a trace it can only end a stack. So its caller takes its place. */
static void add_frame(struct libunwind_space *space, uintptr_t pc, uintptr_t sp, frame_id frame)
{
	if (space->count && space->found[space->count - 1].frame == GENERATED_FRAME)
		space->count--;
	space->found[space->count++] = (struct found_frame){ pc, sp, frame };
}

static NOINLINE void clear_dead_stack(void)
{
	char dead[STACK_TO_CLEAR];

	__builtin_memset(dead, 0, sizeof dead);
	__asm__ volatile("" : : "r"(dead) : "memory");
}

/* Fails for a stack that has more than plain calls, such as a signal frame. */
static bool trace(struct libunwind_space *space, uintptr_t first_pc)
{
	libunwind_imports_enter(space->stack, false);
	int length = library.backtrace(space->addresses, MAX_OWN_FRAMES + (int)frame_limit()), at = 0;

	libunwind_imports_leave();
	clear_dead_stack();
	while (at < length && at < MAX_OWN_FRAMES && code_address(space->addresses[at]) != first_pc)
		at++;
	if (at == MAX_OWN_FRAMES)
		return false;
	for (space->count = 0; at < length && space->count < frame_limit(); at++) {
		uintptr_t pc = code_address(space->addresses[at]);
		const struct rule *rule = frames_rule(pc);

		if (LOAD_RELAXED(&rule->kind) == RULE_SLOW || rule->is_from_debug_frame ||
		    rule->frame == GENERATED_FRAME)
			return false;
		add_frame(space, pc, 0, rule->frame);
	}
	return space->count;
}

static bool start_cursor(struct libunwind_space *space, const struct registers *registers)
{
	arch_context_of_registers(registers, &space->context);
	return library.init_local(space->cursor, &space->context, registers->interrupted ? INIT_SIGNAL_FRAME : 0) == 0;
}

/* Moves the cursor to the caller, and updates `pc`, `interrupted` and the stack pointer in `at`. */
static bool step(struct libunwind_space *space, struct registers *at)
{
	const ucontext_t *context = arch_signal_frame(at);
	struct cfi_row row;

	/* libunwind knows a signal frame by its CFI, which not every trampoline has. */
	if (context) {
		arch_registers_of_context(context, at);
		return start_cursor(space, at);
	}
	at->interrupted = !at->interrupted && LOAD_RELAXED(&frames_rule(at->pc)->kind) == RULE_SLOW &&
			  cfi_find_row(at->pc - 1, &row) && row.is_signal_frame;
	if (library.step(space->cursor) <= 0 || library.get_register(space->cursor, REGISTER_RETURN, &at->pc) != 0 ||
	    library.get_register(space->cursor, REGISTER_SP, &at->value[REGISTER_SP]) != 0)
		return false;
	at->pc = code_address(at->pc);
	return at->pc;
}

/* Steps from `at`, and keeps the frames from the one that has `first_pc` on. */
static bool step_through(struct libunwind_space *space, struct registers at, uintptr_t first_pc)
{
	if (!start_cursor(space, &at))
		return false;
	for (int skipped = 0; at.pc != first_pc; skipped++)
		if (skipped == MAX_OWN_FRAMES || !step(space, &at))
			return false;
	space->count = 0;
	/* Generated frames take no room, and their frame pointers may form a cycle. */
	for (uint32_t steps = 0; steps < 4 * WALK_LIMIT && space->count < frame_limit(); steps++) {
		const struct rule *rule = at.interrupted ? NULL : frames_rule(at.pc);

		if (rule && rule->is_from_debug_frame)
			return false;
		add_frame(space, at.pc, at.value[REGISTER_SP], rule ? rule->frame : frames_at_instruction(at.pc));
		if (!step(space, &at))
			break;
	}
	return true;
}

/* Without `registers`, it starts here. */
static NOINLINE bool trace_by_steps(struct libunwind_space *space, const struct registers *registers,
				    uintptr_t first_pc)
{
	uint32_t generation = LOAD_RELAXED(&frames_unloads);
	struct registers here = { 0 };

	if (!registers)
		arch_capture_registers(&here);
	libunwind_imports_enter(space->stack, true);
	if (generation != flushed_generation) {
		library.flush_cache(*library.address_space, 0, 0);
		flushed_generation = generation;
	}
	bool done = step_through(space, registers ? *registers : here, first_pc);

	libunwind_imports_leave();
	return done;
}

/* unw_backtrace gives no stack pointers, reads the stack unchecked, and never forgets an unloaded library. */
static bool may_use_cache(const struct walk *walk, uintptr_t sp)
{
	uint32_t generation = LOAD_RELAXED(&frames_unloads);

	if (this_thread.stacks < STACKS_BEFORE_CACHING) {
		this_thread.stacks++;
		this_thread.generation = generation;
		return false;
	}
	return range_holds(walk->stack, sp) && this_thread.generation == generation;
}

static void adopt(struct walk *walk, const struct libunwind_space *space)
{
	bool cut = space->count == frame_limit();
	uint32_t depth = cut ? (uint32_t)settings.depth + CUT_SLACK : space->count, shared = 0;

	while (cut == walk->cut && shared < smaller(depth, walk->depth) &&
	       walk->steps[shared].frame == space->found[depth - 1 - shared].frame)
		shared++;
	for (uint32_t i = 0; i < depth; i++) {
		const struct found_frame *found = &space->found[depth - 1 - i];

		walk->steps[i] = (struct step){ .pc = found->pc,
						.sp = found->sp,
						.frame = found->frame,
						.context = i < shared ? walk->steps[i].context : 0 };
	}
	walk->depth = depth;
	walk->shared = shared;
	walk->cut = cut;
	walk->checkable = false;
}

/* The wrappers leave every small stack but a signal stack. */
static bool can_run(struct walk *walk)
{
	uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();

	if (!is_loaded || libunwind_imports_hold_lock() ||
	    (range_holds(local.signal_stack, sp) && sp - local.signal_stack.start < STACK_NEEDED))
		return false;
	if (!walk->libunwind)
		walk->libunwind = memory_map(sizeof *walk->libunwind);
	return walk->libunwind;
}

static bool take(struct walk *walk, const struct registers *registers, uintptr_t pc, bool uses_cache)
{
	int error = errno;

	/* libunwind repeats some calls for as long as errno is EINTR, even if they succeed. */
	errno = 0;
	walk->libunwind->stack = walk->stack;
	bool is_traced = uses_cache && trace(walk->libunwind, pc);
	bool done = is_traced || trace_by_steps(walk->libunwind, registers, pc);

	if (!is_traced)
		clear_dead_stack();
	if (done)
		adopt(walk, walk->libunwind);
	errno = error;
	return done;
}

/* The loader may be allocating the thread's TLS, which libunwind uses. */
bool libunwind_walk_from_caller(struct walk *walk, struct caller caller, bool needs_sp)
{
	return !range_holds(loader, caller.pc) && can_run(walk) &&
	       take(walk, NULL, caller.pc, !needs_sp && may_use_cache(walk, caller.sp));
}

bool libunwind_walk_from_registers(struct walk *walk, const struct registers *registers)
{
	return can_run(walk) && take(walk, registers, registers->pc, false);
}

static bool find_functions(const struct link_map *object)
{
	library.init_local = symbols_in(object, "_UL" MACHINE_NAME "_init_local2").address;
	library.step = symbols_in(object, "_UL" MACHINE_NAME "_step").address;
	library.get_register = symbols_in(object, "_UL" MACHINE_NAME "_get_reg").address;
	library.backtrace = symbols_in(object, "unw_backtrace").address;
	library.flush_cache = symbols_in(object, "_U" MACHINE_NAME "_flush_cache").address;
	library.address_space = symbols_in(object, "_UL" MACHINE_NAME "_local_addr_space").address;
	return library.init_local && library.step && library.get_register && library.backtrace && library.flush_cache &&
	       library.address_space;
}

/* This also has libunwind set itself up while there is one thread. */
static NOINLINE bool can_take_own_stack(void)
{
	struct libunwind_space *space = memory_map(sizeof *space);
	uintptr_t pc = machine_code_address((uintptr_t)__builtin_return_address(0));

	if (!space)
		return false;
	bool works = trace_by_steps(space, NULL, pc);

	trace(space, pc);
	memory_unmap(space, sizeof *space);
	return works;
}

/* Returns what is wrong, or NULL. */
static const char *load(void)
{
	/* Kept local: it also defines _Unwind_*, and would take over the program's exceptions. */
	const struct link_map *object = loader_open("libunwind.so.8");

	if (!object)
		return "UNWINDER=libunwind needs libunwind.so.8; install libunwind8";
	loader = loader_find(_r_debug.r_brk).image;
	if (!find_functions(object) || !libunwind_imports_replace(object, *library.address_space) ||
	    !can_take_own_stack())
		return "UNWINDER=libunwind does not work with this libunwind.so.8; install version 1.3 or newer";
	return NULL;
}

/* Later, dlopen could meet the program's locks, signal handlers, chroot or seccomp filter. */
void libunwind_load(int count, char **arguments, char **environment)
{
	if (settings.unwinder != UNWINDER_LIBUNWIND || !SECTION_ENTER())
		return;
	int error = errno;

	glibc_initialise_early(count, arguments, environment);
	errno = 0;
	const char *problem = load();

	if (problem)
		process_give_up(problem);
	is_loaded = !problem;
	errno = error;
	section_leave();
}

/* A thread that is gone may have been changing the shared cache. */
void libunwind_restart_in_child(void)
{
	if (is_loaded && libunwind_imports_release_locks())
		library.flush_cache(*library.address_space, 0, 0);
}
