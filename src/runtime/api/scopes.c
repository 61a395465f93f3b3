#include "runtime/api/scopes.h"

#include "runtime/api/event_log.h"
#include "runtime/api/exports.h"
#include "runtime/api/labels.h"
#include "runtime/api/scope.h"
#include "runtime/os/glibc.h"
#include "runtime/os/lock.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"
#include "runtime/record/drain.h"
#include "runtime/report/trace_stream.h"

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
struct nest {
	struct map children; /* from parent, name and type to the scope */
	int64_t level, high; /* the thread's bytes in minus bytes out, and their most in the innermost visit */
	size_t depth;
	size_t hidden;         /* visits that are open beyond a limit: they count towards the innermost one */
	struct scope *outside; /* holds the metrics that are set outside any scope */
	struct visit visits[SCOPE_DEPTH_LIMIT];
};

static struct nest *nest_of(const struct thread *thread)
{
	return thread->annotations ? thread->annotations->nest : NULL;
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

static void follow_level(struct thread *thread, struct range batch)
{
	struct nest *nest = nest_of(thread);

	for (uint64_t position = batch.start; nest && nest->depth && position != batch.end; position++) {
		const struct event *event = ring_at(&thread->ring, position);

		nest->level += event->kind == EVENT_FREE ? -(int64_t)event->size : (int64_t)event->size;
		nest->high = nest->level > nest->high ? nest->level : nest->high;
	}
}

/* Enters a section, unless it returns NULL. */
static struct thread *enter_nest(uintptr_t sp)
{
	struct thread *self = annotations_enter(sp);

	if (!self || likely(nest_of(self)))
		return self;
	drain_listen(follow_level);
	labels_begin();
	if ((self->annotations->nest = memory_keep(sizeof(struct nest))))
		return self;
	section_leave();
	return NULL;
}

static struct scope *scope_for(struct thread *self, const struct name *name, const struct name *type)
{
	struct map *children = &nest_of(self)->children;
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
			       glibc_monotonic_time(),
			       { LOAD_RELAXED(&counters->allocations), LOAD_RELAXED(&counters->bytes_allocated) },
			       { LOAD_RELAXED(&counters->frees), LOAD_RELAXED(&counters->bytes_freed) },
			       nest_of(thread)->level,
			       nest_of(thread)->high };
}

static struct trace_scope figures_so_far(const struct thread *thread, const struct visit *visit, int64_t high)
{
	struct visit now = visit_from_now(thread, NULL);

	return (struct trace_scope){
		.count = 1,
		.start = visit->start - process.image,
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
	struct nest *nest = nest_of(self);

	drain_thread(self);
	const struct visit *visit = &nest->visits[--nest->depth];
	struct trace_scope figures = figures_so_far(self, visit, nest->high);

	scope_add_visit(visit->scope, &figures);
	nest->high = high_outside(visit, nest->high);
	log_event(self, LOG_EXIT, visit->scope);
	self->annotations->scope = visit->scope->parent;
}

void leaktrace_scope_enter(const char *name, const char *type)
{
	struct thread *self = enter_nest((uintptr_t)__builtin_dwarf_cfa());

	if (!self)
		return;
	struct nest *nest = nest_of(self);
	const struct scope *parent = self->annotations->scope;
	bool fits = !nest->hidden && nest->depth < SCOPE_DEPTH_LIMIT && !(parent && parent->name == &name_other);
	struct scope *scope = fits ? scope_for(self, names_keep(name && *name ? name : "(unnamed)", ROOM_FOR_LABELS),
					       names_keep(type, ROOM_FOR_LABELS))
				   : NULL;

	if (scope) {
		drain_thread(self);
		nest->visits[nest->depth++] = visit_from_now(self, scope);
		nest->high = nest->level;
		self->annotations->scope = scope;
		log_event(self, LOG_ENTER, scope);
	} else if (!nest->hidden++ && nest->depth == SCOPE_DEPTH_LIMIT) {
		process_add_notice("scopes were nested more than 128 deep; the deeper ones count towards the 128th");
	}
	section_leave();
}

static bool answers_to(const struct scope *scope, const char *name)
{
	return !name || !*name || scope->name == &name_other ||
	       (names_length(name) == scope->name->length && memcmp(scope->name->text, name, scope->name->length) == 0);
}

static void leave_scope(struct thread *self, const char *name)
{
	static const char *made;
	struct nest *nest = nest_of(self);
	size_t depth = nest->depth;

	while (depth && !answers_to(nest->visits[depth - 1].scope, name))
		depth--;
	if (!depth)
		return warn(&made, name, name ? "was left without being open" : "a scope was left when none was open");
	if (depth < nest->depth)
		warn_never_left(self->annotations->scope);
	while (nest->depth >= depth)
		close_innermost(self);
}

void leaktrace_scope_exit(const char *name)
{
	struct thread *self = enter_nest((uintptr_t)__builtin_dwarf_cfa());

	if (!self)
		return;
	if (nest_of(self)->hidden)
		nest_of(self)->hidden--;
	else
		leave_scope(self, name);
	section_leave();
}

static void change_metric(const char *name, double value, bool adds)
{
	struct thread *self = enter_nest((uintptr_t)__builtin_dwarf_cfa());

	if (!self)
		return;
	struct nest *nest = nest_of(self);

	if (!nest->depth && !nest->outside)
		nest->outside =
			scope_new(NULL, names_keep("(no scope)", ROOM_FOR_KINDS), names_keep(NULL, ROOM_FOR_KINDS));
	struct scope *scope = nest->depth ? self->annotations->scope : nest->outside;
	struct metric *metric = scope ? scope_metric(scope, names_keep(name, ROOM_FOR_LABELS)) : NULL;

	if (metric) {
		metric->value = adds ? metric->value + value : value;
		metric->is_set = true;
	}
	section_leave();
}

void leaktrace_metric_set(const char *name, double value)
{
	change_metric(name, value, false);
}

void leaktrace_metric_add(const char *name, double amount)
{
	change_metric(name, amount, true);
}

void leaktrace_scopes_clear(void)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self && nest_of(self) && nest_of(self)->outside)
		scope_add_visit(nest_of(self)->outside, NULL);
	scope_clear_all();
	if (self)
		section_leave();
}

void scopes_inherit(struct thread *self)
{
	struct nest *nest = nest_of(self);

	if (!nest)
		return;
	if (nest->depth)
		warn_never_left(self->annotations->scope);
	while (nest->depth)
		close_innermost(self);
	if (nest->outside)
		scope_add_visit(nest->outside, NULL);
	nest->hidden = 0;
}

void scopes_restart_in_child(struct thread *self)
{
	struct nest *nest = self ? nest_of(self) : NULL;

	if (nest && nest->outside)
		scope_add_visit(nest->outside, NULL);
	for (size_t i = 0; nest && i < nest->depth; i++) {
		nest->high = nest->level;
		scope_add_visit(nest->visits[i].scope, NULL);
		nest->visits[i] = visit_from_now(self, nest->visits[i].scope);
	}
	scope_clear_all();
}

void scopes_conclude(struct findings *findings)
{
	for (const struct thread *thread = thread_first(); thread; thread = thread->next) {
		const struct nest *nest = nest_of(thread);

		findings->has_annotations |= nest != NULL;
		/* A child that ends in the scope of its fork has done nothing wrong, nor has a busy thread. */
		if (nest && nest->depth && findings->ending == ENDING_EXIT && !process.forked &&
		    (thread == local.thread || !system_thread_exists(thread->facts.tid)))
			warn_never_left(thread->annotations->scope);
	}
}

/* Maps the id of each open scope to its figures, which are kept in `figures`. */
static void collect_open(const struct thread *thread, struct vector *figures, struct map *positions)
{
	const struct nest *nest = nest_of(thread);
	int64_t high = nest->high;

	for (size_t depth = nest->depth; depth--; high = high_outside(&nest->visits[depth], high)) {
		struct trace_scope *open = VECTOR_PUSH(figures, struct trace_scope);

		if (!open)
			return;
		*open = figures_so_far(thread, &nest->visits[depth], high);
		open->open = 1;
		map_put(positions, nest->visits[depth].scope->facts.id, figures->count);
	}
	if (nest->outside && VECTOR_PUSH(figures, struct trace_scope))
		map_put(positions, nest->outside->facts.id, figures->count);
}

void scopes_write(const struct findings *findings)
{
	struct vector figures = { 0 };
	struct map positions = { 0 };

	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		if (nest_of(thread))
			collect_open(thread, &figures, &positions);
	for (uint32_t id = 1; id <= scope_count(); id++) {
		uint64_t position = map_get(&positions, id);

		scope_write(scope_by_id(id), position ? (struct trace_scope *)figures.items + position - 1 : NULL);
	}
	VECTOR_EACH (struct trace_retention_node, holding, &findings->holdings.list) {
		struct trace_allocation_scope birth = { holding->id, labels_of(holding->site)->scope };

		if (birth.scope) {
			trace_stream_record(TRACE_ALLOCATION_SCOPE);
			trace_stream_append(&birth, sizeof birth);
		}
	}
	vector_free(&figures);
	map_free(&positions);
}
