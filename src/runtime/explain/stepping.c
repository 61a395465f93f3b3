#include "runtime/explain/stepping.h"

#include "runtime/explain/returns.h"
#include "runtime/explain/watches.h"
#include "runtime/os/glibc.h"
#include "runtime/os/local.h"
#include "runtime/os/probes.h"
#include "runtime/os/system.h"

enum { MOST_WORDS = 16, MOST_STEP_LOGS = 64, STEPS_PER_WINDOW = 100000, STEPS_IN_ALL = 400000, REACH = 4096 };
/* For how many calls of the heap a holder is stepped after, once a logged call has stored to it. */
enum { NEW_HOLDER_CALLS = 4 };

void (*stepping_on_store)(struct registers *registers);

/* One thread steps at a time: the last that was prepared for it. */
static const struct local *_Atomic stepper;
static struct word {
	uintptr_t address, value;
} words[MOST_WORDS];
static size_t word_count;
static struct subject *step_logs[MOST_STEP_LOGS]; /* some may have ended, or be another thread's */
static size_t step_log_count;
static struct range stack;
static uintptr_t previous_pc;
static bool was_system_call;
static uint64_t steps, last_step;
static struct kernel_action former_action;

static void add_if_in_window(const struct holder *holder, void *unused)
{
	const struct call_window window = holder->subject->window;

	(void)unused;
	if (subjects_calls >= window.first && subjects_calls < window.end && word_count < MOST_WORDS)
		words[word_count++] = (struct word){ holder->address, holder->value };
}

bool stepping_has_watched(uintptr_t address)
{
	for (size_t i = 0; i < word_count; i++)
		if (words[i].address == address)
			return true;
	return false;
}

void stepping_suspend(void)
{
	if (LOAD_RELAXED(&stepper) == &local)
		STORE_RELAXED(&stepper, NULL);
}

void stepping_add_step_log(struct subject *subject)
{
	for (size_t i = 0; i < step_log_count; i++)
		if (step_logs[i] == subject)
			return;
	if (step_log_count < MOST_STEP_LOGS)
		step_logs[step_log_count++] = subject;
}

static bool needs_steps(const struct step_log *step_log)
{
	return step_log->thread == &local && !step_log->is_paused;
}

/* A step log that misses an instruction is worthless. */
void stepping_abandon(void)
{
	for (size_t i = 0; i < step_log_count; i++)
		if (needs_steps(&step_logs[i]->step_log))
			step_logs[i]->step_log.thread = NULL;
}

static bool prepare_step_logs(struct thread *self, uintptr_t cfa)
{
	bool any = false;

	for (size_t i = step_log_count; i--;) {
		struct step_log *step_log = &step_logs[i]->step_log;

		if (needs_steps(step_log) && step_log->skipped_cfa > cfa)
			step_log->is_paused = returns_pause_step_log(self, step_logs[i]);
		any |= needs_steps(step_log);
		if (!step_log->thread)
			step_logs[i] = step_logs[--step_log_count];
	}
	return any;
}

/* No earlier run has seen these holders, so they come and go between two searches. */
static void watch_new_holders(void)
{
	for (size_t i = 0; i < step_log_count; i++) {
		struct subject *subject = step_logs[i];

		if (subject->step_log.thread != &local || !subject->step_log.has_new_holder)
			continue;
		subject->step_log.has_new_holder = false;
		subject->history.step_log_found_holder = true;
		subject->window = (struct call_window){ subjects_calls, subjects_calls + NEW_HOLDER_CALLS };
		watches_ask_for_search(subject, true);
		watches_search_now();
	}
}

bool stepping_prepare(struct thread *self, uintptr_t cfa)
{
	if (!stepping_on_store || steps >= STEPS_IN_ALL) {
		stepping_abandon();
		return false;
	}
	watch_new_holders();
	word_count = 0;
	watches_each(add_if_in_window, NULL);
	if (!prepare_step_logs(self, cfa) && !word_count)
		return false;
	last_step = steps + STEPS_PER_WINDOW;
	previous_pc = 0;
	stack = self->walk.stack;
	STORE_RELAXED(&stepper, &local);
	return true;
}

static void give_up(ucontext_t *context)
{
	stepping_abandon();
	probes_stop_stepping(context);
}

/* These would block the trap, take its handler away, hand the trap flag to a new task, or unmap a word. */
static bool is_unsafe_to_step(long number)
{
	static const long numbers[] = {
		SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_clone, SYS_clone3,
		SYS_execve,       SYS_execveat,       SYS_seccomp,      SYS_prctl, SYS_munmap,
		SYS_mremap,       SYS_mprotect,       SYS_brk,          SYS_shmdt, MACHINE_SPAWN_CALLS,
	};

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (number == numbers[i])
			return true;
	return false;
}

static const struct word *changed_word(void)
{
	for (size_t i = 0; i < word_count; i++)
		if (*(const volatile any_word *)words[i].address != words[i].value)
			return &words[i];
	return NULL;
}

/* The kernel or another thread may have made the change. Then the next call of the heap notes it. */
static bool was_changed_by_step(const struct word *word, const struct registers *registers)
{
	return previous_pc && !was_system_call &&
	       (glibc_is_single_threaded() ||
		probes_could_address(registers, (struct range){ word->address - REACH, word->address + REACH }));
}

static bool report(struct registers registers)
{
	registers.pc = previous_pc;
	stepping_on_store(&registers);
	return LOAD_RELAXED(&stepper) == &local;
}

/* Returns whether to go on. */
static bool examine(const struct registers *registers)
{
	const struct word *word = changed_word();
	struct range stored = previous_pc ? probes_words_stored(registers, previous_pc) : (struct range){ 0 };
	bool is_needed = word_count, has_new_holder = false;

	for (size_t i = 0; i < step_log_count; i++) {
		step_log_step(&step_logs[i]->step_log, step_logs[i]->block, registers, previous_pc);
		is_needed |= needs_steps(&step_logs[i]->step_log);
		has_new_holder |= !range_holds(stack, stored.start) &&
				  step_log_note_store(&step_logs[i]->step_log, step_logs[i]->block, stored);
	}
	if (word)
		return was_changed_by_step(word, registers) && report(*registers);
	return has_new_holder ? report(*registers) : is_needed;
}

static void on_trap(int signal, siginfo_t *info, void *data)
{
	ucontext_t *context = data;

	if (info->si_code != TRAP_TRACE) {
		system_restore_signal(signal, &former_action);
		SYSCALL(SYS_rt_tgsigqueueinfo, system_pid(), system_tid(), signal, info);
		return give_up(context);
	}
	if (!LOAD_RELAXED(&stepper) && local.section)
		return probes_stop_stepping(context);
	if (LOAD_RELAXED(&stepper) != &local || ++steps >= last_step)
		return give_up(context);
	long number = probes_next_system_call(context);
	struct registers registers;

	arch_registers_of_context(context, &registers);
	if (is_unsafe_to_step(number) || (!local.section && !examine(&registers)))
		give_up(context);
	previous_pc = registers.pc;
	was_system_call = number >= 0;
}

/* The handler stays: the trap flag may come back with the context of a signal that interrupted the stepping. */
void stepping_start(void)
{
	struct kernel_action former = { 0 };
	uint64_t trap = SIGNAL_BIT(SIGTRAP);

	if (!system_handle_signal(SIGTRAP, on_trap, SA_RESTART, &former) ||
	    SYSCALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &trap, NULL, sizeof trap) != 0)
		return;
	if (former.handler != on_trap)
		former_action = former;
	probes_start_stepping();
}
