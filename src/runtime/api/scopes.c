/* The calls for scopes, their metrics, and the event log's tags. */
#include "runtime/engine/scopes.h"
#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/public_types.h"
#include "runtime/output/event_log.h"
#include "runtime/record/annotations.h"

void leaktrace_scope_enter(const char *name, const char *type)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		scopes_enter(self, name, type);
		section_leave();
	}
}

void leaktrace_scope_exit(const char *name)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		scopes_exit(self, name);
		section_leave();
	}
}

void leaktrace_metric_set(const char *name, double value)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		scopes_change_metric(self, name, value, false);
		section_leave();
	}
}

void leaktrace_metric_add(const char *name, double amount)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		scopes_change_metric(self, name, amount, true);
		section_leave();
	}
}

void leaktrace_scopes_clear(void)
{
	struct thread *self = ANNOTATIONS_ENTER();

	scopes_clear(self);
	if (self)
		section_leave();
}

void leaktrace_tag(const char *tag)
{
	struct thread *self = event_log_is_on ? ANNOTATIONS_ENTER() : NULL;

	if (self) {
		self->annotations->tag = tag ? names_keep(tag, ROOM_FOR_LABELS) : NULL;
		section_leave();
	}
}
