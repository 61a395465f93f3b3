#include "runtime/explain/explain.h"

#include "runtime/base/lock.h"
#include "runtime/explain/path.h"
#include "runtime/explain/serials.h"
#include "runtime/explain/stepping.h"
#include "runtime/os/probes.h"
#include "runtime/output/trace_writer.h"
#include "runtime/record/context.h"
#include "runtime/record/keys.h"
#include "runtime/unwind/step.h"

enum { LOST_BLOCKS_OF_SITE = 4 };

bool explain_is_on;

/* What the present check has found. */
static struct vector lost_blocks, lost_subjects;
static struct map lost_by_site;

bool explain_start(void)
{
	explain_is_on = true;
	keys_start();
	return subjects_read_plan();
}

/* A child reports only the blocks that it allocates itself. */
void explain_restart_in_child(void)
{
	returns_cancel(NULL);
	watches_remove_of(NULL);
	VECTOR_EACH (struct subject *, each, &subjects)
		subjects_discard(*each);
	subjects.count = 0;
}

static void note_unwound(const struct wait *wait)
{
	struct subject *subject = wait->subject;

	if (wait->ends_pause) {
		subject->step_log.thread = NULL;
		return;
	}
	path_note_unwound(subject);
	watches_remove_local_of(subject);
	watches_ask_for_search(subject, true);
}

static void interrupt(struct thread *self, uintptr_t sp)
{
	stepping_suspend();
	returns_restore(self, sp, note_unwound);
}

static bool resume(struct thread *self, uintptr_t cfa)
{
	bool steps = stepping_prepare(self, cfa);

	returns_divert();
	return steps;
}

static struct moment observe_call(struct thread *self, enum heap_function function, struct caller *caller)
{
	struct moment moment = { self };

	interrupt(self, caller->sp);
	if (caller->pc == (uintptr_t)probes_trampoline)
		caller->pc = returns_real_address(caller->sp);
	if (subjects.count) {
		moment.context = context_of_stack(self, function, *caller);
		watches_check(&moment, NULL);
		watches_search_if_due();
	}
	return moment;
}

static void collect(const struct holder *holder, void *holders)
{
	struct holder *copy = VECTOR_PUSH(holders, struct holder);

	if (copy)
		*copy = *holder;
}

/* Until the call is over, nothing may read the block, and its address may be another thread's. */
static void set_aside(struct explained_call *call)
{
	const struct block *block = &call->released;

	call->subject = subjects_at(block->address);
	if (call->subject)
		subjects_unlist(call->subject);
	if (subjects.count) {
		search_block(block, collect, &call->holders);
		watches_remove_in((struct range){ block->address, block->address + block->size });
	}
}

void explain_before_call(struct explained_call *call, struct thread *self, enum heap_function function,
			 struct caller *caller, uintptr_t released)
{
	lock_acquire();
	subjects_calls++;
	*call = (struct explained_call){ observe_call(self, function, caller) };
	call->serial = released ? serials_remove(released) : 0;
	if (call->serial && blocks_find(released, &call->released))
		set_aside(call);
	lock_release();
}

static void drop(struct subject *subject)
{
	returns_cancel(subject);
	watches_remove_of(subject);
	subjects_discard(subject);
}

/* The words of a resized block go with it, as far as there is room. */
static void settle_holders(struct explained_call *call, const struct block *kept)
{
	VECTOR_EACH (struct holder, holder, &call->holders) {
		uint64_t offset = (uint64_t)holder->facts.offset;

		if (subjects_at(holder->value) != holder->subject)
			continue;
		if (offset + sizeof(uintptr_t) > kept->size) {
			watches_let_go(&call->moment, holder, kept->address ? FATE_SHRUNK : FATE_FREED);
			continue;
		}
		holder->start = kept->address;
		holder->address = kept->address + offset;
		holder->facts.owner = kept->site;
		holder->facts.size = kept->size;
		watches_add(holder);
	}
	vector_free(&call->holders);
}

static void note_if_first(const struct holder *holder, void *subject)
{
	if (holder->subject == subject)
		holder->subject->history.has_gap = true;
}

/* A dangling pointer to an earlier block at the same address would pass for a holder. */
static void follow_if_planned(struct explained_call *call, const struct block *block, struct block_name name)
{
	struct subject *subject = subjects_choose(block, name);

	if (!subject)
		return;
	subjects_list(subject);
	if (block->address != call->released.address && subjects_can_afford(URGENCY_USEFUL))
		search_everywhere(note_if_first, subject);
	if (subject->history.has_gap) {
		subjects_unlist(subject);
		return drop(subject);
	}
	path_begin_at_allocation(call->moment.self, subject, moment_frame(&call->moment));
	watches_ask_for_search(subject, false);
	watches_check(&(struct moment){ call->moment.self, block->site }, NULL);
}

bool explain_after_call(struct explained_call *call, const void *result, size_t size)
{
	struct block block = { 0 };
	bool has_failed = !result && size && call->released.address;

	lock_acquire();
	if (has_failed) {
		serials_put_back(call->released.address, call->serial);
		if (call->subject)
			subjects_list(call->subject);
	} else if (call->subject) {
		drop(call->subject);
	}
	bool is_new = result && blocks_find((uintptr_t)result, &block);

	settle_holders(call, has_failed ? &call->released : &block);
	if (is_new)
		follow_if_planned(call, &block, serials_add(&block));
	bool steps = resume(call->moment.self, 0);

	lock_release();
	return steps;
}

void explain_unmap(struct thread *self, enum heap_function function, struct caller caller, struct range range)
{
	struct vector holders = { 0 };

	lock_acquire();
	struct moment moment = observe_call(self, function, &caller);

	if (subjects.count)
		search_mapping(range, collect, &holders);
	watches_remove_in(range);
	VECTOR_EACH (struct holder, holder, &holders)
		watches_let_go(&moment, holder, FATE_UNMAPPED);
	vector_free(&holders);
	if (resume(self, 0))
		stepping_abandon();
	lock_release();
}

/* In a cycle, a function may return another block than the one that is followed. */
static void follow_return(struct moment *moment, const struct wait *wait)
{
	struct subject *subject = wait->subject;
	const uintptr_t *results = moment->frame.value;
	bool is_returned[] = { range_holds(subject->block, results[0]), range_holds(subject->block, results[1]) };

	if (wait->ends_pause) {
		subject->step_log.is_paused = false;
		return;
	}
	if (is_returned[0] && !subject->header && !subject->history.fate)
		subject->header = results[0] - subject->block.start;
	subject->changed = subjects_calls;
	watches_ask_for_search(subject, true);
	if (!is_returned[0]) {
		watches_search_now();
		is_returned[0] = watches_lead_from(subject, results[0]);
	}
	if (!is_returned[0] &&
	    watches_check_local(moment, subject, (struct range){ wait->cfa - PRESERVED_FRAME, wait->cfa }))
		return;
	watches_remove_local_of(subject);

	struct holder variable = path_continue(moment->self, wait, &moment->frame, is_returned);

	if (variable.address)
		watches_add(&variable);
}

bool explain_return(struct thread *self, struct registers *registers)
{
	uintptr_t cfa = registers->value[REGISTER_SP];
	struct vector ended = { 0 };
	struct wait wait, *kept;
	bool steps = false;

	lock_acquire();
	registers->pc = returns_real_address(cfa);
	if (self) {
		interrupt(self, cfa);
		while (returns_take(cfa, &wait) && (kept = VECTOR_PUSH(&ended, struct wait)))
			*kept = wait;
		struct moment moment = { self, context_of_registers(self, *registers), *registers };

		VECTOR_EACH (struct wait, each, &ended)
			follow_return(&moment, each);
		vector_free(&ended);
		watches_check(&moment, NULL);
		steps = resume(self, cfa);
	}
	*(any_word *)probes_return_slot(cfa) = registers->pc;
	lock_release();
	return steps;
}

void explain_unwinding(void)
{
	struct registers frame;

	arch_capture_registers(&frame);
	while (frame.pc != (uintptr_t)probes_trampoline)
		if (!step_to_caller(&frame))
			return;
	uintptr_t cfa = frame.value[REGISTER_SP];

	lock_acquire();
	for (struct wait wait; returns_take(cfa, &wait);)
		note_unwound(&wait);
	*(any_word *)probes_return_slot(cfa) = returns_real_address(cfa);
	lock_release();
}

void explain_store(struct thread *self, const struct registers *registers)
{
	lock_acquire();
	interrupt(self, registers->value[REGISTER_SP]);
	watches_check(&(struct moment){ self, context_of_registers(self, *registers), *registers },
		      stepping_has_watched);
	/* The pointer may have moved to a holder that lets go before the next call. */
	watches_search_if_due();
	resume(self, 0);
	lock_release();
}

void explain_note_lost(const struct block *block)
{
	uint64_t count = map_get(&lost_by_site, block->site);
	struct subject *subject = subjects_at(block->address), **kept;
	struct trace_lost_block *record =
		count < LOST_BLOCKS_OF_SITE ? VECTOR_PUSH(&lost_blocks, struct trace_lost_block) : NULL;

	map_put(&lost_by_site, block->site, count + 1);
	if (record)
		*record = (struct trace_lost_block){ serials_name_of(block), block->site };
	if (subject && (kept = VECTOR_PUSH(&lost_subjects, struct subject *)))
		*kept = subject;
}

static void select_holder(const struct trace_holder *holder)
{
	if (holder->kind == HOLDER_BLOCK && holder->owner >= CHUNK_NODES)
		trace_writer_select_stack(holder->owner);
}

static void select_step_log(const struct trace_step_log *step_log)
{
	for (size_t i = 0; i < STEP_LOG_INSTRUCTIONS; i++)
		trace_writer_select_stack(step_log->instructions[i]);
	for (size_t i = 0; i < STEP_LOG_PASSINGS; i++) {
		for (size_t depth = 0; depth < PASSING_DEPTH; depth++) {
			trace_writer_select_stack(step_log->passings[i][depth].entry);
			trace_writer_select_stack(step_log->passings[i][depth].exit);
		}
	}
}

static void write_history(struct subject *subject)
{
	if (returns_thread_has_ended(subject))
		path_note_unwound(subject);

	struct trace_history history = subject->history;
	const struct holder *left = watches_first_of(subject);

	if (left && left->facts.kind == HOLDER_BLOCK) {
		history.cycle = left->facts;
	} else if (left) {
		history = (struct trace_history){ history.name, history.site, .holder = left->facts };
		history.fate = left->facts.kind == HOLDER_THREAD ? FATE_THREAD_ENDED : FATE_NONE;
	}
	RECORD(trace_stream_add, TRACE_HISTORY, PIECE(history));
	trace_writer_select_stack(history.stack);
	trace_writer_select_stack(history.before);
	trace_writer_select_stack(history.holder_frame.context);
	select_holder(&history.holder);
	select_holder(&history.cycle);
	for (size_t i = 0; i < HISTORY_FRAMES; i++)
		trace_writer_select_stack(history.frames[i].context);
	for (size_t i = 0; i < HISTORY_PATH; i++)
		trace_writer_select_stack(history.path[i].context);
	select_step_log(&history.step_log);
}

void explain_write(void)
{
	VECTOR_EACH (struct trace_lost_block, record, &lost_blocks)
		RECORD(trace_stream_add, TRACE_LOST_BLOCK, PIECE(*record));
	VECTOR_EACH (struct subject *, each, &lost_subjects)
		write_history(*each);
}
