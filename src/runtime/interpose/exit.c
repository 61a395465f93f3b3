#include "runtime/interpose/exit.h"

#include "runtime/base/lifecycle.h"
#include "runtime/base/process.h"
#include "runtime/engine/check.h"
#include "runtime/engine/finish.h"
#include "runtime/engine/side_stack.h"
#include "runtime/engine/tracking.h"
#include "runtime/os/local.h"
#include "runtime/os/patches.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static void *in_libc(const char *name)
{
	return symbols_in(symbols_libc(), name).address;
}

struct ending {
	int status;
	const char *function; /* of libc's, whose frames are not the program's; or NULL */
	bool flushes;
};

static _Noreturn void check_and_exit(void *data)
{
	const struct ending *ending = data;
	struct snapshot own = check_snapshot(ending->function ? (uintptr_t)in_libc(ending->function) : 0);

	if (ending->flushes) {
		/*
		 * This is exit's own flush. Unlike fflush(NULL) it does not wait for a thread that is blocked reading a
		 * stream.
		 */
		IN_LIBC(fcloseall)();
		finish_prepare();
	}
	system_exit(finish_process(ENDING_EXIT, ending->status & 0xff, &own));
}

/* Registered first, so it runs last: after every destructor and handler. All that exit has left to do is to flush. */
static void at_exit(int status, void *unused)
{
	(void)unused;
	if (process_is_current())
		side_stack_call(local.thread, check_and_exit, &(struct ending){ status, "exit", true });
}

static void at_quick(void *unused, int status)
{
	(void)unused;
	side_stack_call(local.thread, check_and_exit, &(struct ending){ status, "quick_exit" });
}

/* It may come from a signal handler that interrupted the allocator, so the allocator is not asked for its figures. */
EXPORT void _exit(int status)
{
	lifecycle_start_if_needed();
	if (process_is_current())
		side_stack_call(local.thread, check_and_exit, &(struct ending){ status });
	/* The parent of a vfork child goes on with this memory. */
	tracking_note_vfork_child();
	local.vfork_filters = NULL;
	system_exit(status);
}

EXPORT void _Exit(int status) __attribute__((alias("_exit"), nothrow, leaf));

/* Go ends its process by a system call of its own. With cgo, it exports this function. */
static void take_exit_of_go(void)
{
	const struct link_map *program = _r_debug.r_map;
	const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);

	if (!symbols_in(program, "_cgo_topofstack").address || !patches_are_available())
		return;
	for (size_t i = 0; i < getauxval(AT_PHNUM); i++)
		patches_take_exit_of_go(&segments[i], program->l_addr);
}

void exit_start(void)
{
	/* glibc calls the handlers of quick_exit like those of __cxa_atexit, with the status as a second argument. */
	int (*register_quick)(void (*)(void *, int), void *) = in_libc("__cxa_at_quick_exit");

	if (((__typeof__(&on_exit))in_libc("on_exit"))(at_exit, NULL) != 0 || register_quick(at_quick, NULL) != 0)
		process_refuse("leaktrace: the check at exit could not be registered\n");
	take_exit_of_go();
}
