#include "runtime/engine/tracking.h"

#include "runtime/base/admission.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/side_stack.h"
#include "runtime/os/system.h"
#include "runtime/output/event_log.h"
#include "runtime/output/live_resources.h"
#include "runtime/record/annotations.h"
#include "runtime/record/context.h"
#include "runtime/record/labels.h"
#include "runtime/record/pause.h"
#include "runtime/record/scope.h"
#include "runtime/resources/close_runs.h"

/* What a thread holds back. It is made on first use. */
struct tracker {
	struct close_run closes;
	struct handle vfork_child; /* its value is 0 until the child tells it */
};

struct call {
	void (*step)(struct call *call);
	bool needs_no_thread; /* `step` also runs, without a stack, if the call comes from within a wrapper */
	enum heap_function function;
	struct handle handle;
	union {
		struct descriptor_state before;
		enum stream_descriptor sort;
		uint64_t serial;
		struct range range;
	};
	bool is_replacement, is_joinable;
	struct thread *self;
	struct caller caller;
};

unsigned tracking_kinds, tracking_judged_kinds;
static _Atomic bool has_shared_clones;

void tracking_start(void)
{
	tracking_judged_kinds = options_tracked(&settings);
	tracking_kinds = options_followed(&settings);
}

static bool is_judged(enum resource_kind kind)
{
	return tracking_judged_kinds & FINDING_OF_RESOURCE(kind);
}

/* Asking the kernel each time would cost more than all the rest. */
static bool is_in_borrowed_memory(void)
{
	if (likely(!local.has_vforked && !LOAD_RELAXED(&has_shared_clones)))
		return false;
	if (!process_is_current())
		return true;
	local.has_vforked = false;
	return false;
}

static context_id site_of(const struct call *call)
{
	return call->self ? context_of_resource(call->self, call->function, call->caller) : 0;
}

static struct origin origin_of(const struct call *call)
{
	const struct annotations *annotations = call->self ? call->self->annotations : NULL;

	if (unlikely(LOAD_RELAXED(&pause_is_in_use)) && pause_applies(call->self))
		return (struct origin){ UNTRACKED_SITE };
	return (struct origin){ site_of(call), annotations && annotations->scope ? annotations->scope->facts.id : 0,
				labels_last_checkpoint() };
}

static void log_event(struct thread *self, enum log_event event, struct handle handle, uint64_t bytes)
{
	if (event_log_is_on && is_judged(handle.kind) && self && tree_is_own(handle.origin.site))
		event_log_add(self, &(struct log_row){ .event = event,
						       .type = resource_kind_names[handle.kind],
						       .bytes = bytes,
						       .id = handle.value,
						       .context = handle.origin.site });
}

static void add_handle(struct thread *self, struct handle handle)
{
	if (!is_judged(handle.kind))
		return;
	handles_add(handle);
	log_event(self, LOG_CREATE, handle, 0);
}

static struct tracker *tracker_of(struct thread *thread)
{
	return thread->tracker ? thread->tracker : (thread->tracker = memory_keep(sizeof *thread->tracker));
}

static void add_vfork_child(struct thread *thread)
{
	if (thread->tracker && thread->tracker->vfork_child.value) {
		add_handle(thread, thread->tracker->vfork_child);
		thread->tracker->vfork_child = (struct handle){ 0 };
	}
}

static void run_step(void *data)
{
	struct call *call = data;

	add_vfork_child(call->self);
	call->step(call);
}

/* The stack begins with a few of the runtime's own frames, which reports leave out. */
static NOINLINE void perform(struct call *call)
{
	if (is_in_borrowed_memory() || (process.is_attached && !admission_enter()))
		return;
	call->caller = THIS_CALLER();
	call->self = engine_enter(call->caller.sp);
	if (call->self) {
		side_stack_call(call->self, run_step, call);
		section_leave();
	} else if (call->needs_no_thread) {
		call->step(call);
	}
	if (process.is_attached)
		admission_leave();
}

/* A stream has rows of its own. */
static void log_close(struct thread *self, int descriptor, struct descriptor_state state)
{
	if (state.is_open && !state.is_in_stream)
		log_event(self, LOG_DESTROY,
			  (struct handle){ RESOURCE_DESCRIPTOR, (uintptr_t)descriptor, { state.opened } }, 0);
}

/* From within a wrapper this has to wait for the descriptor's next change. */
static void publish_descriptor(const struct call *call, int descriptor)
{
	if (call->self)
		live_resources_update_descriptor(descriptor);
}

static void open_descriptor(struct call *call)
{
	int descriptor = call->handle.descriptor;
	struct origin origin = origin_of(call);

	if (call->is_replacement)
		log_close(call->self, descriptor, descriptors_state(descriptor));
	descriptors_note_open(descriptor, origin, call->is_replacement);
	publish_descriptor(call, descriptor);
	if (!descriptors_state(descriptor).is_in_stream)
		log_event(call->self, LOG_CREATE, (struct handle){ RESOURCE_DESCRIPTOR, (uintptr_t)descriptor, origin },
			  0);
}

void tracking_open(enum heap_function function, int descriptor)
{
	if (descriptor >= 0)
		perform(&(struct call){ open_descriptor, true, function, .handle.descriptor = descriptor });
}

void tracking_replace(enum heap_function function, int descriptor)
{
	if (descriptor >= 0)
		perform(&(struct call){ open_descriptor, true, function, .handle.descriptor = descriptor,
					.is_replacement = true });
}

static void close_descriptor(struct call *call)
{
	int descriptor = call->handle.descriptor;

	descriptors_note_close(descriptor, call->before, is_judged(RESOURCE_DESCRIPTOR) ? site_of(call) : 0);
	publish_descriptor(call, descriptor);
	log_close(call->self, descriptor, call->before);
	if (call->self && call->self->tracker)
		close_runs_add_success(&call->self->tracker->closes, descriptor);
}

/* Closing 0 to 2 to be sure is common. So is closing all that /proc listed, which includes the list's own number. */
static void fail_to_close(struct call *call)
{
	struct close_failure failure = { call->handle.descriptor, call->self->facts.tid, site_of(call), call->before };
	struct tracker *tracker = is_judged(RESOURCE_DESCRIPTOR) ? tracker_of(call->self) : NULL;

	if (call->before.is_open)
		descriptors_note_close(failure.descriptor, call->before, 0);
	publish_descriptor(call, failure.descriptor);
	if (!tracker)
		return;
	if (failure.descriptor <= 2 || call->before.is_listing || pause_applies(call->self))
		close_runs_add_success(&tracker->closes, failure.descriptor);
	else
		close_runs_add_failure(&tracker->closes, failure);
}

void tracking_close(enum heap_function function, int descriptor, struct descriptor_state before, bool has_failed)
{
	if (descriptor >= 0)
		perform(&(struct call){ has_failed ? fail_to_close : close_descriptor, !has_failed, function,
					.handle.descriptor = descriptor, .before = before });
}

static void close_range_of_descriptors(struct call *call)
{
	context_id site = site_of(call);

	for (uintptr_t number = call->range.start; number < call->range.end; number++) {
		struct descriptor_state state = descriptors_state((int)number);

		log_close(call->self, (int)number, state);
		if (!state.is_open)
			continue;
		descriptors_note_close((int)number, state, site);
		publish_descriptor(call, (int)number);
	}
}

void tracking_close_range(enum heap_function function, unsigned first, unsigned last)
{
	perform(&(struct call){ close_range_of_descriptors, true, function,
				.range = { first, smaller(last, (unsigned)descriptors_highest()) + 1 } });
}

static void open_stream(struct call *call)
{
	int descriptor = call->handle.descriptor;

	call->handle.origin = origin_of(call);
	if (call->sort == DESCRIPTOR_IS_GIVEN)
		log_close(call->self, descriptor, descriptors_state(descriptor));
	else
		descriptors_note_open(descriptor, call->handle.origin, false);
	descriptors_note_stream(descriptor, call->sort == DESCRIPTOR_IS_LISTING);
	publish_descriptor(call, descriptor);
	if (call->self)
		add_handle(call->self, call->handle);
}

void tracking_open_stream(enum heap_function function, uintptr_t stream, int descriptor, enum stream_descriptor sort)
{
	perform(&(struct call){
		open_stream, true, function, { RESOURCE_STREAM, stream, .descriptor = descriptor }, .sort = sort });
}

static void forget_all(struct call *call)
{
	handles_remove_all(call->handle.kind);
}

void tracking_forget_streams(void)
{
	perform(&(struct call){ forget_all, .handle.kind = RESOURCE_STREAM });
}

static void create(struct call *call)
{
	call->handle.origin = origin_of(call);
	add_handle(call->self, call->handle);
}

static void create_thread(struct call *call)
{
	call->handle.origin = origin_of(call);
	if (call->is_joinable)
		add_handle(call->self, call->handle);
	live_resources_add_thread(call->handle.value, call->handle.origin.site, call->is_joinable, call->serial);
}

void tracking_create_thread(enum heap_function function, uintptr_t thread, bool is_joinable, uint64_t releases)
{
	if (is_joinable || settings.live)
		perform(&(struct call){ create_thread,
					false,
					function,
					{ RESOURCE_THREAD, thread, .descriptor = -1 },
					.serial = releases,
					.is_joinable = is_joinable });
}

void tracking_create_child(enum heap_function function, int pid)
{
	if (tracking_kinds & FINDING_CHILDREN && pid > 0)
		perform(&(struct call){
			create, false, function, { RESOURCE_CHILD, (uintptr_t)pid, .descriptor = -1 } });
}

static void dispose(struct call *call)
{
	if (call->handle.kind == RESOURCE_THREAD)
		live_resources_release_thread(call->handle.value);
	if (is_judged(call->handle.kind) && handles_remove(&call->handle, call->serial))
		log_event(call->self, LOG_DESTROY, call->handle, 0);
}

void tracking_dispose(enum resource_kind kind, uintptr_t value, uint64_t serial)
{
	perform(&(struct call){ dispose, .handle = { kind, value }, .serial = serial });
}

static void expect_vfork_child(struct call *call)
{
	if (tracker_of(call->self))
		call->self->tracker->vfork_child = (struct handle){ RESOURCE_CHILD, 0, origin_of(call), -1 };
}

void tracking_before_vfork(void)
{
	if (tracking_kinds & FINDING_CHILDREN)
		perform(&(struct call){ expect_vfork_child, false, FUNCTION_VFORK });
	local.has_vforked = true;
}

void tracking_note_vfork_child(void)
{
	struct tracker *tracker = local.has_vforked && local.thread ? local.thread->tracker : NULL;

	if (tracker && tracker->vfork_child.origin.site && !tracker->vfork_child.value && !process_is_current())
		tracker->vfork_child.value = (uintptr_t)system_pid();
}

void tracking_before_shared_clone(void)
{
	has_shared_clones = true;
}

static void log_mapping(struct thread *self, enum log_event event, struct mapping_part part)
{
	log_event(self, event, (struct handle){ RESOURCE_MAPPING, part.range.start, part.origin },
		  part.range.end - part.range.start);
}

static void add_mapping(void *data)
{
	const struct call *call = data;
	struct mapping_part part = { call->range, origin_of(call) };

	mapping_origins_add(part);
	live_resources_update_mappings();
	log_mapping(call->self, LOG_CREATE, part);
}

/*
 * Mapping over a part of a reservation only commits it: the program goes on pointing to the reservation. Mapping over
 * memory that is not its own mapping, as the JVM does to guard a stack, makes nothing that it would have to unmap.
 */
NOINLINE void tracking_map(enum heap_function function, struct range range, bool replaces)
{
	uintptr_t end_of_former = replaces ? mapping_origins_at(range.start).range.end : 0;

	if (replaces && (!end_of_former || end_of_former >= range.end))
		return;
	struct call call = { .function = function, .range = range, .self = engine_thread(), .caller = THIS_CALLER() };

	side_stack_call(call.self, add_mapping, &call);
	/* A copy of the address that stayed here would hide the mapping's loss. */
	*(volatile struct range *)&call.range = (struct range){ 0 };
}

static void log_unmapping(void *part)
{
	log_mapping(local.thread, LOG_DESTROY, *(const struct mapping_part *)part);
}

void tracking_unmap(struct range range, uint64_t serial)
{
	struct mapping_part removed = mapping_origins_remove(range, serial);

	live_resources_update_mappings();
	if (event_log_is_on)
		side_stack_call(engine_thread(), log_unmapping, &removed);
}

static void log_remapping(void *part)
{
	log_mapping(local.thread, LOG_CREATE, *(const struct mapping_part *)part);
}

void tracking_remap(struct mapping_part part, struct range from, struct range to, uint64_t serial)
{
	tracking_unmap(from, serial);
	if (process.is_attached && !part.mapping)
		return tracking_map(FUNCTION_MREMAP, to, false);
	part.range = to;
	mapping_origins_add(part);
	live_resources_update_mappings();
	if (event_log_is_on)
		side_stack_call(engine_thread(), log_remapping, &part);
}

void tracking_settle(void)
{
	for (struct thread *thread = thread_first(); thread; thread = thread->next) {
		add_vfork_child(thread);
		if (thread->tracker)
			close_runs_flush(&thread->tracker->closes);
	}
}
