/* LeakSanitizer's interface, for programs that were written for it. */
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/check.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/finish.h"
#include "runtime/engine/program_hooks.h"
#include "runtime/engine/public_types.h"
#include "runtime/engine/recoverable_check.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/record/pause.h"
#include "runtime/resources/mappings.h"
#include "runtime/resources/regions.h"

#include <stdio.h>

EXPORT void __lsan_disable(void);
void __lsan_disable(void)
{
	leaktrace_disable_thread();
}

EXPORT void __lsan_enable(void);
void __lsan_enable(void)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		pause_resume_thread(self, false);
		section_leave();
	}
}

EXPORT void __lsan_ignore_object(const void *address);
void __lsan_ignore_object(const void *address)
{
	leaktrace_ignore(address);
}

EXPORT void __lsan_register_root_region(const void *start, size_t size);
void __lsan_register_root_region(const void *start, size_t size)
{
	leaktrace_add_root(start, size);
}

EXPORT void __lsan_unregister_root_region(const void *start, size_t size);
void __lsan_unregister_root_region(const void *start, size_t size)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (!self)
		return;
	/* To LeakSanitizer a mapping is a root only while it is registered. */
	if (regions_remove(start, size))
		mappings_remove((struct range){ (uintptr_t)start, (uintptr_t)start + size });
	section_leave();
}

EXPORT int __lsan_do_recoverable_leak_check(void);
int __lsan_do_recoverable_leak_check(void)
{
	return leaktrace_check() != 0;
}

/*
 * The first call takes the place of the check at exit: a leak ends the process here, and later ones are not looked for.
 */
EXPORT void __lsan_do_leak_check(void);
void __lsan_do_leak_check(void)
{
	struct snapshot own = check_snapshot(0);
	struct check_answer answer;

	if (!program_hooks_begin_early_check() ||
	    !recoverable_check_run((struct check_request){ .is_silent = true, .leaves_out_resources = true }, &own,
				   &answer))
		return;
	if (!answer.blocks)
		program_hooks_note_early_pass();
	if (!answer.exceeds_budget || !settings.exit_code || !(settings.fail_on & CHECKED_KINDS(settings.fail_on)))
		return;
	process_add_notice("__lsan_do_leak_check() found leaks, and ended the program with EXIT_CODE");
	IN_LIBC(fcloseall)();
	system_exit(finish_process(ENDING_EXIT, (int)settings.exit_code, &own));
}
