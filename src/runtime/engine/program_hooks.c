#include "runtime/engine/program_hooks.h"

#include "runtime/base/process.h"
#include "runtime/base/program_symbols.h"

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

void program_hooks_ask(struct findings *findings)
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

bool program_hooks_begin_early_check(void)
{
	return !atomic_exchange(&was_asked_to_check, true);
}

void program_hooks_note_early_pass(void)
{
	passed_early = true;
}

void program_hooks_restart_in_child(void)
{
	was_asked_to_check = passed_early = false;
}
