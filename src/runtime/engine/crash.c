#include "runtime/engine/crash.h"

#include "runtime/engine/entry.h"
#include "runtime/engine/side_stack.h"
#include "runtime/os/fault.h"
#include "runtime/os/system.h"
#include "runtime/record/context.h"

struct job {
	struct registers registers;
	struct trace_crash crash;
	bool has_address;
};

static void take_stack(void *data)
{
	struct job *job = data;
	struct thread *self = engine_thread();

	/* After a call through a bad pointer there is no code to unwind, and the call is what matters. */
	if (job->has_address && job->crash.signal == SIGSEGV && job->crash.address == job->registers.pc)
		arch_undo_call(&job->registers);
	job->crash.stack = self ? context_of_registers(self, job->registers) : 0;
}

static struct job job_for(const struct snapshot *own)
{
	const siginfo_t *info = own->crash;
	struct job job = { own->registers,
			   { info->si_signo, info->si_code, system_tid() },
			   info->si_code > 0 && info->si_code != SI_KERNEL };

	job.crash.address = job.has_address ? (uintptr_t)info->si_addr : 0;
	return job;
}

struct trace_crash crash_describe(const struct snapshot *own, bool world_is_stopped)
{
	struct job job = job_for(own);

	if (world_is_stopped)
		fault_try(take_stack, &job);
	return job.crash;
}

struct trace_crash crash_describe_caught(struct thread *self, const struct snapshot *own)
{
	struct job job = job_for(own);

	side_stack_call_apart(self, take_stack, &job);
	return job.crash;
}
