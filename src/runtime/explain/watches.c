#include "runtime/explain/watches.h"

#include "runtime/explain/path.h"
#include "runtime/os/local.h"
#include "runtime/os/system.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/step.h"

enum { MOST_OF_SUBJECT = 6, MOST_WATCHES = 512, SEARCH_BACKOFF = 8 };

struct watch {
	struct holder holder;
	const struct local *thread; /* that of a local variable; else NULL */
};

static struct vector watches;
static uint64_t next_search = UINT64_MAX;

/* When the watches were last found unchanged. */
static context_id last_context;
static uint64_t last_call;

const struct registers *moment_frame(struct moment *moment)
{
	if (!moment->frame.pc) {
		arch_capture_registers(&moment->frame);
		for (const struct module *own = modules_at(moment->frame.pc);
		     modules_at(moment->frame.pc - 1) == own && step_to_caller(&moment->frame);)
			;
	}
	return &moment->frame;
}

void watches_add(const struct holder *holder)
{
	bool is_local = holder->facts.kind == HOLDER_LOCAL;

	if (holder->subject->watches >= MOST_OF_SUBJECT)
		return;
	VECTOR_EACH (struct watch, watch, &watches)
		if (watch->holder.address == holder->address && watch->holder.subject == holder->subject)
			return;
	struct watch *watch = watches.count < MOST_WATCHES ? VECTOR_PUSH(&watches, struct watch) : NULL;

	holder->subject->history.has_gap |= !watch;
	if (watch) {
		*watch = (struct watch){ *holder, is_local ? &local : NULL };
		holder->subject->watches++;
	}
}

static struct watch *watch_at(size_t index)
{
	return (struct watch *)watches.items + index;
}

static void remove_watch(size_t index)
{
	watch_at(index)->holder.subject->watches--;
	*watch_at(index) = *watch_at(--watches.count);
}

void watches_remove_of(const struct subject *subject)
{
	for (size_t i = watches.count; i--;)
		if (!subject || watch_at(i)->holder.subject == subject)
			remove_watch(i);
}

void watches_remove_local_of(const struct subject *subject)
{
	for (size_t i = watches.count; i--;)
		if (watch_at(i)->holder.subject == subject && watch_at(i)->thread)
			remove_watch(i);
}

void watches_remove_in(struct range memory)
{
	for (size_t i = watches.count; i--;)
		if (range_holds(memory, watch_at(i)->holder.address))
			remove_watch(i);
}

bool watches_lead_from(const struct subject *subject, uintptr_t word)
{
	VECTOR_EACH (struct watch, watch, &watches)
		if (watch->holder.subject == subject && watch->holder.start == word && word)
			return true;
	return false;
}

const struct holder *watches_first_of(const struct subject *subject)
{
	VECTOR_EACH (struct watch, watch, &watches)
		if (watch->holder.subject == subject && !watch->thread)
			return &watch->holder;
	return NULL;
}

static bool is_visible(const struct watch *watch)
{
	return !watch->thread || watch->thread == &local;
}

void watches_each(holder_visitor *visit, void *data)
{
	VECTOR_EACH (struct watch, watch, &watches)
		if (is_visible(watch))
			visit(&watch->holder, data);
}

void watches_ask_for_search(struct subject *subject, bool is_needed)
{
	subject->search_is_needed |= is_needed;
	subject->search_at = subject->search_is_needed
				     ? 0
				     : subjects_calls + 1 + (subjects_calls - subject->changed) / SEARCH_BACKOFF;
	next_search = smaller(next_search, subject->search_at);
}

/* A pointer into the middle is most often a cursor, while the start is known elsewhere. */
static bool is_cursor(const struct holder *holder)
{
	const struct subject *subject = holder->subject;

	return holder->facts.depth && holder->facts.depth != subject->header &&
	       (subject->is_carried || (subject->history.fate && !subject->history.holder.depth));
}

bool watches_let_go(struct moment *moment, const struct holder *holder, enum holder_fate fate)
{
	struct subject *subject = holder->subject;
	struct trace_history *history = &subject->history;

	subject->changed = subjects_calls;
	watches_ask_for_search(subject, true);
	history->has_left_out_holder = is_cursor(holder);
	if (history->has_left_out_holder)
		return false;
	if (holder->facts.kind == HOLDER_LOCAL)
		history->holder_frame = history->path[subject->path_length - 1];
	history->has_gap = false;
	history->fate = fate;
	history->holder = holder->facts;
	history->stack = moment->context;
	history->before = 0;
	history->window = (struct call_window){ 0 };
	watches_remove_local_of(subject);
	path_begin_at_loss(moment->self, subject, moment_frame(moment), holder->start);
	return true;
}

static enum holder_fate fate_of(struct holder *holder)
{
	if (holder->may_vanish && !system_can_read(holder->address))
		return holder->facts.kind == HOLDER_THREAD ? FATE_THREAD_ENDED : FATE_UNMAPPED;
	holder->value = *(const any_word *)holder->address;
	return range_holds(holder->subject->block, holder->value) ? FATE_NONE : FATE_OVERWRITTEN;
}

/* Returns whether it has ended. */
static bool check(struct moment *moment, size_t index, bool is_exact)
{
	enum holder_fate fate = is_visible(watch_at(index)) ? fate_of(&watch_at(index)->holder) : FATE_NONE;

	if (likely(!fate))
		return false;
	struct holder holder = watch_at(index)->holder;
	struct subject *subject = holder.subject;

	remove_watch(index);
	if (watches_let_go(moment, &holder, fate) && !is_exact) {
		subject->history.before = last_context;
		subject->history.window =
			(struct call_window){ last_call - subject->born, subjects_calls + 1 - subject->born };
	}
	return true;
}

bool watches_check_local(struct moment *moment, const struct subject *subject, struct range memory)
{
	for (size_t i = 0; i < watches.count; i++) {
		const struct watch *watch = watch_at(i);

		if (watch->thread && watch->holder.subject == subject && !is_cursor(&watch->holder) &&
		    range_holds(memory, watch->holder.address))
			return check(moment, i, false);
	}
	return false;
}

/* An end may remove other watches, so the loop starts again after each. */
void watches_check(struct moment *moment, bool (*is_exact)(uintptr_t address))
{
	for (size_t i = 0; i < watches.count;)
		i = check(moment, i, is_exact && is_exact(watch_at(i)->holder.address)) ? 0 : i + 1;
	last_context = moment->context;
	last_call = subjects_calls;
}

static void add_found(const struct holder *holder, void *unused)
{
	(void)unused;
	watches_add(holder);
}

/* A subject that has no holder and is in no call's hands is lost for good. */
static void search_or_put_off(enum urgency urgency)
{
	bool searches = subjects_can_afford(urgency);

	if (searches)
		search_everywhere(add_found, NULL);
	next_search = UINT64_MAX;
	VECTOR_EACH (struct subject *, each, &subjects) {
		struct subject *subject = *each;

		subject->history.has_gap |= subject->search_is_needed && !searches;
		subject->search_is_needed &= !searches;
		subject->search_at = UINT64_MAX;
		if (subject->watches || subject->is_carried || subject->search_is_needed)
			watches_ask_for_search(subject, false);
	}
	subjects_spend(subjects.count);
	if (!searches)
		next_search = larger(next_search, subjects_calls + subjects.count);
}

void watches_search_now(void)
{
	search_or_put_off(URGENCY_NEEDED);
}

void watches_search_if_due(void)
{
	bool is_needed = false;

	if (subjects_calls < next_search)
		return;
	VECTOR_EACH (struct subject *, each, &subjects)
		is_needed |= (*each)->search_is_needed;
	search_or_put_off(is_needed ? URGENCY_NEEDED : URGENCY_USEFUL);
}
