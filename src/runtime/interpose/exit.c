#include "runtime/interpose/exit.h"

#include "runtime/interpose/start.h"
#include "runtime/os/process.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/report/finish.h"

#include <stdlib.h>
#include <unistd.h>

static void *in_libc(const char *name)
{
	return symbols_in(symbols_libc(), name).address;
}

static _Noreturn void check_and_exit(int status, const struct standpoint *own)
{
	system_exit(finish_process(ENDING_EXIT, status & 0xff, own));
}

/* Registered first, so it runs last: after every destructor and handler. All that exit has left to do is to flush. */
static void at_exit(int status, void *unused)
{
	(void)unused;
	if (!process_is_current())
		return;
	struct standpoint own = findings_standpoint((uintptr_t)in_libc("exit"));

	/* This is exit's own flush. Unlike fflush(NULL) it does not wait for a thread that is blocked reading a stream.
	 */
	((int (*)(void))in_libc("fcloseall"))();
	finish_prepare();
	check_and_exit(status, &own);
}

static void at_quick(void *unused, int status)
{
	struct standpoint own = findings_standpoint((uintptr_t)in_libc("quick_exit"));

	(void)unused;
	check_and_exit(status, &own);
}

/* It may come from a signal handler that interrupted the allocator, so the allocator is not asked for its figures. */
EXPORT void _exit(int status)
{
	start_if_needed();
	if (!process_is_current())
		system_exit(status);
	struct standpoint own = findings_standpoint(0);

	check_and_exit(status, &own);
}

EXPORT void _Exit(int status) __attribute__((alias("_exit"), nothrow, leaf));

void exit_start(void)
{
	/* glibc calls the handlers of quick_exit like those of __cxa_atexit, with the status as a second argument. */
	int (*register_quick)(void (*)(void *, int), void *) = in_libc("__cxa_at_quick_exit");

	if (((__typeof__(&on_exit))in_libc("on_exit"))(at_exit, NULL) != 0 || register_quick(at_quick, NULL) != 0)
		process_refuse("leaktrace: the check at exit could not be registered\n");
}
