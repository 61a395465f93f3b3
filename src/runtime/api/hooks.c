/* Connects the API to the program, and to the rest of the runtime, which knows it only through hooks. */
#include "runtime/api/control.h"
#include "runtime/api/event_log.h"
#include "runtime/api/exemptions.h"
#include "runtime/api/exports.h"
#include "runtime/api/kinds.h"
#include "runtime/api/labels.h"
#include "runtime/api/lsan.h"
#include "runtime/api/objects.h"
#include "runtime/api/pools.h"
#include "runtime/api/scopes.h"
#include "runtime/interpose/start.h"
#include "runtime/os/process.h"

#define ACTION_SLOT(call, parameters, arguments) leaktrace_##call,
#define QUERY_SLOT(result, call, parameters, arguments) leaktrace_##call,

EXPORT const struct leaktrace_table api_table __asm__(LEAKTRACE_TABLE_NAME_) = {
	leaktrace_guarded_alloc, leaktrace_guarded_free, LEAKTRACE_CALLS_(ACTION_SLOT, QUERY_SLOT)
};

/* What a finished thread said of itself does not hold for the next owner of its records. */
static void on_attach(struct thread *self)
{
	struct annotations *annotations = self->annotations;

	if (!annotations)
		return;
	scopes_inherit(self);
	annotations->pauses = 0;
	annotations->exempt_from = 0;
	annotations->tag = NULL;
}

static void conclude(struct findings *findings)
{
	event_log_conclude(findings);
	if (!findings->stopped)
		return;
	control_conclude(findings);
	objects_conclude(findings);
	scopes_conclude(findings);
}

static void write_records(const struct findings *findings, struct selection *selection)
{
	if (findings->has_annotations)
		objects_write(selection);
	scopes_write(findings);
	if (findings->profile)
		event_log_select_stacks(selection);
}

void api_start(void)
{
	thread_on_attach = on_attach;
	leak_check_hooks = (struct leak_check_hooks){ pools_list_blocks, exemptions_mark };
	findings_hooks = (struct findings_hooks){ lsan_prepare, conclude, write_records };
	control_start();
	event_log_start();
}

/* The forking thread stays paused, and in its scopes. */
void api_restart_in_child(struct thread *forker)
{
	struct thread *self = forker && forker->annotations ? thread_self() : NULL;

	if (self) {
		self->annotations = forker->annotations;
		map_free(&self->annotations->twins);
	}
	labels_restart_in_child();
	kinds_restart_in_child();
	objects_restart_in_child();
	scopes_restart_in_child(self);
	lsan_restart_in_child();
	event_log_restart_in_child(self ? self->annotations : NULL);
}

void api_before_exec(void)
{
	if (!event_log_is_on || !process_is_current() || !SECTION_ENTER())
		return;
	event_log_flush();
	section_leave();
}
