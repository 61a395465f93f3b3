#include "runtime/engine/faults.h"

#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/blocks/guards.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/finish.h"
#include "runtime/engine/guard_errors.h"
#include "runtime/os/system.h"
#include "runtime/record/context.h"
#include "runtime/record/errors.h"

static _Noreturn void report_and_end(const struct block_history *block, siginfo_t *info, ucontext_t *context)
{
	struct trace_error error = guard_errors_describe(block, (uintptr_t)info->si_addr);
	struct snapshot own = { .context = context };
	struct thread *self = engine_thread();

	arch_registers_of_context(context, &own.registers);
	error.access = arch_fault_is_write(context) ? ACCESS_WRITE : ACCESS_READ;
	error.stack = self ? context_of_registers(self, own.registers) : 0;
	errors_add(self, error);
	int status = finish_process(ENDING_FAULT, (int)settings.exit_code, &own);

	if (status)
		system_exit(status);
	/* EXIT_CODE=0 asks for the program's own exit status, which here is death by the signal. */
	system_handle_signal(SIGSEGV, NULL, 0, NULL);
	system_set_signal_mask(~SIGNAL_BIT(SIGSEGV));
	system_queue_signal(system_tid(), SIGSEGV);
	system_exit(STATUS_UNCHECKED);
}

void faults_examine(siginfo_t *info, ucontext_t *context)
{
	struct block_history block;
	bool entered = SECTION_ENTER();

	if (info->si_code > 0 && guards_find_cause((uintptr_t)info->si_addr, &block))
		report_and_end(&block, info, context);
	if (entered)
		section_leave();
}
