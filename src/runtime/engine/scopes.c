#include "runtime/engine/scopes.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/engine/drain.h"
#include "runtime/os/system.h"
#include "runtime/output/annotation_records.h"
#include "runtime/output/event_log.h"
#include "runtime/record/annotations.h"
#include "runtime/record/labels.h"
#include "runtime/record/scope.h"

#include <string.h>

/* Up to these many scopes in all, a visit gets a record to itself, and then a name does. */
enum { INSTANCE_LIMIT = 20000, NAMED_LIMIT = 100000 };

struct visit {
	struct scope *scope;
	uint64_t start;
	struct trace_amount allocated, freed; /* by the thread, before it */
	int64_t level, outer_high;
};

/* Only its thread touches it, inside a section, unless the world is stopped. */
struct scope_stack {
	struct map children; /* from parent, name and type to the scope */
	int64_t level, high; /* the thread's bytes in minus bytes out, and their most in the innermost visit */
	size_t depth;
	size_t hidden;         /* visits that are open beyond a limit: they count towards the innermost one */
	struct scope *outside; /* holds the metrics that are set outside any scope */
	struct visit visits[SCOPE_DEPTH_LIMIT];
};

static struct scope_stack *stack_of(const struct thread *thread)
{
	return thread->annotations ? thread->annotations->scope_stack : NULL;
}

/* Each complaint is made once, naming the first scope that it applies to. The lock guards `made`. */
static void warn(const char **made, const char *name, const char *complaint)
{
	char buffer[NAME_LENGTH_LIMIT + 128];
	struct text text = TEXT_OVER(buffer);

	lock_acquire();
	if (!*made) {
		text_add(&text, "unbalanced scopes: ");
		if (name) {
			text_add(&text, "\"");
			text_add_printable(&text, name, names_length(name));
			text_add(&text, "\" ");
		}
		text_add(&text, complaint);
		*made = memory_keep_string(buffer);
		process_add_notice(*made);
	}
	lock_release();
}

static void warn_never_left(const struct scope *scope)
{
	static const char *made;

	warn(&made, scope->name->text, "was entered and never left");
}

void scopes_follow_level(struct thread *thread, struct range batch)
{
	struct scope_stack *stack = stack_of(thread);

	for (uint64_t position = batch.start; stack && stack->depth && position != batch.end; position++) {
		const struct event *event = ring_at(&thread->ring, position);

		stack->level += event->kind == EVENT_FREE ? -(int64_t)event->size : (int64_t)event->size;
		stack->high = stack->level > stack->high ? stack->level : stack->high;
	}
}

/* Makes it if need be. NULL if there is no memory. */
static struct scope_stack *own_stack(struct thread *self)
{
	if (unlikely(!stack_of(self))) {
		labels_begin();
		self->annotations->scope_stack = memory_keep(sizeof(struct scope_stack));
	}
	return stack_of(self);
}

static struct scope *scope_for(struct thread *self, const struct name *name, const struct name *type)
{
	struct map *children = &stack_of(self)->children;
	struct scope *parent = self->annotations->scope;
	uint64_t key =
		((uint64_t)(parent ? parent->facts.id : 0) << NAME_ID_BITS | name->id) << NAME_ID_BITS | type->id;
	struct scope *scope = (struct scope *)map_get(children, key);

	if (likely(scope))
		return scope;
	bool is_instance = settings.detail == DETAIL_ALL && scope_count() < INSTANCE_LIMIT;

	if (scope_count() >= NAMED_LIMIT && (name != &name_other || type->length)) {
		process_add_notice("there were more than 100,000 different scopes; later ones appear as (other)");
		return scope_for(self, &name_other, names_keep(NULL, ROOM_FOR_LABELS));
	}
	if (!(scope = scope_new(parent, name, type)))
		return NULL;
	scope->facts.is_instance = is_instance;
	scope->facts.tid = self->facts.tid;
	if (!is_instance)
		map_put(children, key, (uintptr_t)scope);
	return scope;
}

static void log_event(struct thread *self, enum log_event event, const struct scope *scope)
{
	if (event_log_is_on)
		event_log_add(self,
			      &(struct log_row){
				      .event = event, .type = "scope", .tag = scope->type, .id = scope->facts.id });
}

static struct visit visit_from_now(const struct thread *thread, struct scope *scope)
{
	const struct counters *counters = &thread->counters;

	return (struct visit){ scope,
			       process_age(),
			       { LOAD_RELAXED(&counters->allocations), LOAD_RELAXED(&counters->bytes_allocated) },
			       { LOAD_RELAXED(&counters->frees), LOAD_RELAXED(&counters->bytes_freed) },
			       stack_of(thread)->level,
			       stack_of(thread)->high };
}

static struct trace_scope figures_so_far(const struct thread *thread, const struct visit *visit, int64_t high)
{
	struct visit now = visit_from_now(thread, NULL);

	return (struct trace_scope){
		.count = 1,
		.start = visit->start,
		.time = now.start - visit->start,
		.allocated = { now.allocated.blocks - visit->allocated.blocks,
			       now.allocated.bytes - visit->allocated.bytes },
		.freed = { now.freed.blocks - visit->freed.blocks, now.freed.bytes - visit->freed.bytes },
		.peak_bytes = (uint64_t)(high - visit->level),
	};
}

static int64_t high_outside(const struct visit *visit, int64_t high)
{
	return high > visit->outer_high ? high : visit->outer_high;
}

static void close_innermost(struct thread *self)
{
	struct scope_stack *stack = stack_of(self);

	drain_thread(self);
	const struct visit *visit = &stack->visits[--stack->depth];
	struct trace_scope figures = figures_so_far(self, visit, stack->high);

	scope_add_visit(visit->scope, &figures);
	stack->high = high_outside(visit, stack->high);
	log_event(self, LOG_EXIT, visit->scope);
	self->annotations->scope = visit->scope->parent;
}

void scopes_enter(struct thread *self, const char *name, const char *type)
{
	struct scope_stack *stack = own_stack(self);

	if (!stack)
		return;
	const struct scope *parent = self->annotations->scope;
	bool fits = !stack->hidden && stack->depth < SCOPE_DEPTH_LIMIT && !(parent && parent->name == &name_other);
	struct scope *scope = fits ? scope_for(self, names_keep(name && *name ? name : "(unnamed)", ROOM_FOR_LABELS),
					       names_keep(type, ROOM_FOR_LABELS))
				   : NULL;

	if (scope) {
		drain_thread(self);
		stack->visits[stack->depth++] = visit_from_now(self, scope);
		stack->high = stack->level;
		self->annotations->scope = scope;
		log_event(self, LOG_ENTER, scope);
	} else if (!stack->hidden++ && stack->depth == SCOPE_DEPTH_LIMIT) {
		process_add_notice("scopes were nested more than 128 deep; the deeper ones count towards the 128th");
	}
}

static bool has_name(const struct scope *scope, const char *name)
{
	return !name || !*name || scope->name == &name_other ||
	       (names_length(name) == scope->name->length && memcmp(scope->name->text, name, scope->name->length) == 0);
}

static void leave_scope(struct thread *self, const char *name)
{
	static const char *made;
	struct scope_stack *stack = stack_of(self);
	size_t depth = stack->depth;

	while (depth && !has_name(stack->visits[depth - 1].scope, name))
		depth--;
	if (!depth)
		return warn(&made, name, name ? "was left without being open" : "a scope was left when none was open");
	if (depth < stack->depth)
		warn_never_left(self->annotations->scope);
	while (stack->depth >= depth)
		close_innermost(self);
}

void scopes_exit(struct thread *self, const char *name)
{
	if (!own_stack(self))
		return;
	if (stack_of(self)->hidden)
		stack_of(self)->hidden--;
	else
		leave_scope(self, name);
}

void scopes_change_metric(struct thread *self, const char *name, double value, bool adds)
{
	struct scope_stack *stack = own_stack(self);

	if (!stack)
		return;
	if (!stack->depth && !stack->outside)
		stack->outside =
			scope_new(NULL, names_keep("(no scope)", ROOM_FOR_KINDS), names_keep(NULL, ROOM_FOR_KINDS));
	struct scope *scope = stack->depth ? self->annotations->scope : stack->outside;
	struct metric *metric = scope ? scope_metric(scope, names_keep(name, ROOM_FOR_LABELS)) : NULL;

	if (metric) {
		metric->value = adds ? metric->value + value : value;
		metric->is_set = true;
	}
}

void scopes_clear(struct thread *self)
{
	if (self && stack_of(self) && stack_of(self)->outside)
		scope_add_visit(stack_of(self)->outside, NULL);
	scope_clear_all();
}

void scopes_inherit(struct thread *self)
{
	struct scope_stack *stack = stack_of(self);

	if (!stack)
		return;
	if (stack->depth)
		warn_never_left(self->annotations->scope);
	while (stack->depth)
		close_innermost(self);
	if (stack->outside)
		scope_add_visit(stack->outside, NULL);
	stack->hidden = 0;
}

void scopes_restart_in_child(void)
{
	struct thread *self = local.thread;
	struct scope_stack *stack = self ? stack_of(self) : NULL;

	if (stack && stack->outside)
		scope_add_visit(stack->outside, NULL);
	for (size_t i = 0; stack && i < stack->depth; i++) {
		stack->high = stack->level;
		scope_add_visit(stack->visits[i].scope, NULL);
		stack->visits[i] = visit_from_now(self, stack->visits[i].scope);
	}
	scope_clear_all();
}

void scopes_conclude(struct findings *findings)
{
	ASSERT_WORLD_STOPPED();
	for (const struct thread *thread = thread_first(); thread; thread = thread->next) {
		const struct scope_stack *stack = stack_of(thread);

		findings->has_annotations |= stack != NULL;
		/* A child that ends in the scope of its fork has done nothing wrong, nor has a busy thread. */
		if (stack && stack->depth && findings->ending == ENDING_EXIT && !process.forked &&
		    (thread == local.thread || !system_thread_exists(thread->facts.tid)))
			warn_never_left(thread->annotations->scope);
	}
}

/* Maps the id of each open scope to its figures, which are kept in `figures`. */
static void collect_open(const struct thread *thread, struct vector *figures, struct map *positions)
{
	const struct scope_stack *stack = stack_of(thread);
	int64_t high = stack->high;

	for (size_t depth = stack->depth; depth--; high = high_outside(&stack->visits[depth], high)) {
		struct trace_scope *open = VECTOR_PUSH(figures, struct trace_scope);

		if (!open)
			return;
		*open = figures_so_far(thread, &stack->visits[depth], high);
		open->open = 1;
		map_put(positions, stack->visits[depth].scope->facts.id, figures->count);
	}
	if (stack->outside && VECTOR_PUSH(figures, struct trace_scope))
		map_put(positions, stack->outside->facts.id, figures->count);
}

void scopes_write(void)
{
	ASSERT_WORLD_STOPPED();
	struct vector figures = { 0 };
	struct map positions = { 0 };

	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		if (stack_of(thread))
			collect_open(thread, &figures, &positions);
	for (uint32_t id = 1; id <= scope_count(); id++) {
		uint64_t position = map_get(&positions, id);

		annotation_records_scope(scope_by_id(id),
					 position ? (struct trace_scope *)figures.items + position - 1 : NULL);
	}
	vector_free(&figures);
	map_free(&positions);
}
