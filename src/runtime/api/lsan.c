#include "runtime/api/lsan.h"

#include "runtime/api/check.h"
#include "runtime/api/control.h"
#include "runtime/api/exports.h"
#include "runtime/api/program_symbols.h"
#include "runtime/os/process.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/report/finish.h"

enum { HOOK_IS_TURNED_OFF, HOOK_SUPPRESSIONS, HOOKS };

static const char *const hook_names[HOOKS] = { "__lsan_is_turned_off", "__lsan_default_suppressions" };
/* Threads that look them up at once store the same values. */
static void *_Atomic hooks[HOOKS];
static _Atomic bool hooks_are_known;

static _Atomic bool was_asked_to_check, passed_early;

static void find_hooks(void)
{
	void *found[HOOKS];

	program_symbols_find(hook_names, found, HOOKS);
	for (size_t i = 0; i < HOOKS; i++)
		hooks[i] = found[i];
	hooks_are_known = true;
}

void lsan_prepare(struct findings *findings)
{
	if (!hooks_are_known)
		find_hooks();
	int (*is_turned_off)(void) = hooks[HOOK_IS_TURNED_OFF];
	const char *(*default_suppressions)(void) = hooks[HOOK_SUPPRESSIONS];

	if (default_suppressions)
		findings->suppressions = default_suppressions();
	findings->skips_leak_check = passed_early && findings->ending != ENDING_RUNNING;
	if (!is_turned_off || !is_turned_off())
		return;
	findings->skips_leak_check = true;
	if (findings->ending != ENDING_RUNNING)
		process_add_notice("the program turned its leak check off with __lsan_is_turned_off()");
}

void lsan_restart_in_child(void)
{
	was_asked_to_check = passed_early = false;
}

void __lsan_disable(void)
{
	leaktrace_disable_thread();
}

void __lsan_enable(void)
{
	control_end_thread_pause();
}

void __lsan_ignore_object(const void *address)
{
	leaktrace_ignore(address);
}

void __lsan_register_root_region(const void *start, size_t size)
{
	leaktrace_add_root(start, size);
}

void __lsan_unregister_root_region(const void *start, size_t size)
{
	leaktrace_remove_root(start, size);
}

int __lsan_do_recoverable_leak_check(void)
{
	return leaktrace_check() != 0;
}

/* The first call stands in for the check at exit: a leak ends the process here, and later ones are not looked for. */
void __lsan_do_leak_check(void)
{
	struct standpoint own = findings_standpoint(0);
	struct check_answer answer;

	if (atomic_exchange(&was_asked_to_check, true) ||
	    !check_now((struct check_request){ .is_silent = true }, &own, &answer))
		return;
	passed_early = !answer.blocks;
	if (!answer.exceeds_budget || !settings.exit_code || !(settings.fail_on & CHECKED_KINDS(settings.fail_on)))
		return;
	process_add_notice("__lsan_do_leak_check() found leaks, and ended the program with EXIT_CODE");
	((int (*)(void))symbols_in(symbols_libc(), "fcloseall").address)();
	system_exit(finish_process(ENDING_EXIT, (int)settings.exit_code, &own));
}
