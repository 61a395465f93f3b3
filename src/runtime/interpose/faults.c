#include "runtime/interpose/faults.h"

#include "runtime/interpose/guarded_buffers.h"
#include "runtime/interpose/signals.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"
#include "runtime/record/errors.h"
#include "runtime/record/guard_errors.h"
#include "runtime/report/finish.h"

static bool find_block(uintptr_t address, struct slot *block)
{
	if (guarded_buffers_find(address, block))
		return true;
	/* Within a live block's own pages, the fault is the program's doing: it has protected them itself. */
	return guard_find(address, block) &&
	       (block->state == SLOT_FREED || address < align_down(block->address, process.page_size) ||
		address >= align_up(block->address + larger(block->size, 1), process.page_size));
}

static _Noreturn void report_and_end(const struct slot *block, siginfo_t *info, ucontext_t *context)
{
	struct trace_error error = guard_errors_describe(block, (uintptr_t)info->si_addr);
	struct standpoint own = { .context = context };
	struct thread *self = thread_self();

	arch_registers_of_context(context, &own.registers);
	error.access = arch_fault_is_write(context) ? ACCESS_WRITE : ACCESS_READ;
	error.stack = self ? context_of_registers(self, own.registers) : 0;
	errors_add(self, error);
	int status = finish_process(ENDING_FAULT, (int)settings.exit_code, &own);

	if (status)
		system_exit(status);
	/* EXIT_CODE=0 asks for the program's own fate, and that is the signal. */
	system_handle_signal(SIGSEGV, NULL, 0, NULL);
	system_set_signal_mask(~SIGNAL_BIT(SIGSEGV));
	system_queue_signal(system_tid(), SIGSEGV);
	system_exit(STATUS_UNCHECKED);
}

static void examine(siginfo_t *info, ucontext_t *context)
{
	struct slot block;
	bool entered = SECTION_ENTER();

	if (info->si_code > 0 && find_block((uintptr_t)info->si_addr, &block))
		report_and_end(&block, info, context);
	if (entered)
		section_leave();
}

void faults_start(void)
{
	signals_examine_faults(examine);
}

void faults_prepare_thread(struct thread *self)
{
	if (self->signal_stack_owner != self->facts.owners) {
		self->signal_stack_owner = self->facts.owners;
		signals_lend_stack(&self->signal_stack);
	}
}
