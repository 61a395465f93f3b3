/* What each part of the runtime does at the start, in a forked child and around exec, and in which order. */
#include "runtime/base/lifecycle.h"
#include "common/attach_protocol.h"
#include "runtime/api/client_requests.h"
#include "runtime/attach/bindings.h"
#include "runtime/attach/heap_wrappers.h"
#include "runtime/attach/other_wrappers.h"
#include "runtime/base/admission.h"
#include "runtime/base/assertions.h"
#include "runtime/base/exclusive.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/engine/children.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/explaining.h"
#include "runtime/engine/injection.h"
#include "runtime/engine/program_hooks.h"
#include "runtime/engine/requests.h"
#include "runtime/engine/scopes.h"
#include "runtime/engine/signals.h"
#include "runtime/engine/tracking.h"
#include "runtime/engine/world.h"
#include "runtime/frameworks/frameworks.h"
#include "runtime/interpose/exit.h"
#include "runtime/interpose/fork.h"
#include "runtime/interpose/jemalloc.h"
#include "runtime/interpose/libraries.h"
#include "runtime/interpose/malloc.h"
#include "runtime/interpose/mmap.h"
#include "runtime/interpose/new.h"
#include "runtime/interpose/resources.h"
#include "runtime/interpose/waits.h"
#include "runtime/os/glibc.h"
#include "runtime/os/old_loader.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/output/event_log.h"
#include "runtime/output/journal.h"
#include "runtime/output/launcher.h"
#include "runtime/output/live_file.h"
#include "runtime/output/live_profile.h"
#include "runtime/output/live_resources.h"
#include "runtime/output/output_paths.h"
#include "runtime/output/standard_error.h"
#include "runtime/record/context.h"
#include "runtime/record/errors.h"
#include "runtime/record/labels.h"
#include "runtime/record/pause.h"
#include "runtime/resources/kinds.h"
#include "runtime/resources/objects.h"
#include "runtime/unwind/libunwind.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool lifecycle_has_begun;

enum column { START, AFTER_FORK, BEFORE_EXEC, AFTER_FAILED_EXEC, COLUMNS };

static void start_glibc(void)
{
	const char *lack = glibc_start();

	if (lack)
		process_give_up(lack);
}

/* Each column runs from top to bottom. A row may use all that stands above it. */
static void (*const stages[][COLUMNS])(void) = {
	/* No wrapper can reach the function that it hides before the symbols are known. */
	{ system_start },
	{ symbols_start },
	/* The options, and the pid by which all later rows know a vfork child. A bad option ends the process here. */
	{ process_start, process_restart_in_child },
	{ start_glibc },
	/* An allocator calls wrappers as it starts, and they keep the next function that they find. */
	{ waits_start },
	{ resources_start },
	/* A thread that is gone may have held these, and later rows use them. */
	{ [AFTER_FORK] = old_loader_restart_in_child },
	{ [AFTER_FORK] = exclusive_restart_in_child },
	{ [AFTER_FORK] = world_restart_in_child },

	/* An allocator maps memory through these wrappers as soon as it is called. */
	{ mmap_start },
	{ allocator_start },

	/* The records. A child's trees begin where its parent's end, and its threads then take new ones. */
	{ frames_start },
	{ [AFTER_FORK] = libunwind_restart_in_child },
	{ context_start, tree_restart_in_child },
	{ [AFTER_FORK] = keep_restart_in_child },
	{ [AFTER_FORK] = thread_restart_in_child },
	{ counters_start, counters_restart_in_child },
	{ [AFTER_FORK] = errors_restart_in_child },
	{ pause_start, labels_restart_in_child },
	{ [AFTER_FORK] = kinds_restart_in_child },
	{ [AFTER_FORK] = objects_restart_in_child },
	{ frameworks_start },

	/* If malloc itself is not ours, that is the reason to report, and no other allocator is touched. */
	{ malloc_start },
	{ jemalloc_start },
	{ libraries_start },
	{ new_start },
	/* The rows above allocate nothing, and have found out whether a block could get past the wrappers. */
	{ blocks_start },

	/* The outputs. `run` hears of the process before an output can be refused. */
	{ standard_error_start, standard_error_restart_in_child },
	{ journal_start, journal_restart_in_child },
	{ explaining_start, explain_restart_in_child },
	{ injection_start, injection_restart_in_child },
	{ launcher_start },
	{ output_paths_check },
	/* The command signals a process as soon as it finds the live profile, so the handler comes first. */
	{ requests_listen, requests_restart_in_child },
	{ live_profile_start, live_profile_restart_in_child },
	{ event_log_start, event_log_restart_in_child, event_log_before_exec },
	/* The profile stays while the event log waits for its reader. */
	{ [BEFORE_EXEC] = live_file_remove, [AFTER_FAILED_EXEC] = live_file_restore },

	/* This may give the child's thread its record, which needs the counters in their final place. */
	{ [AFTER_FORK] = engine_restart_in_child },
	{ [AFTER_FORK] = scopes_restart_in_child },
	{ program_hooks_start, program_hooks_restart_in_child },
	{ client_requests_start },
	{ children_start },
	/* The runtime has closed its own descriptors by now. */
	{ descriptors_start, descriptors_restart_in_child },
	{ [AFTER_FORK] = live_resources_restart_in_child },
	{ tracking_start, [BEFORE_EXEC] = tracking_note_vfork_child },

	/* Last come the handlers through which a fork, an exit or a signal calls back into all of the above. */
	{ fork_start },
	{ exit_start },
	{ signals_start },
};

static void run_column(enum column column)
{
	for (size_t row = 0; row < COUNT_OF(stages); row++)
		if (stages[row][column])
			stages[row][column]();
}

static void run_alone(enum column column)
{
	assertions_sole_thread = &local;
	run_column(column);
	assertions_sole_thread = NULL;
}

void lifecycle_start(void)
{
	if (lifecycle_has_begun)
		return;
	lifecycle_has_begun = true;
	/* A program starts with an errno of 0. */
	int error = errno;

	run_alone(START);
	errno = error;
}

static bool is_loaded_by_attach(void)
{
	const struct link_map *object = _r_debug.r_map;

	while (object && object->l_ld != _DYNAMIC)
		object = object->l_next;
	return object && strstr(object->l_name, ATTACH_PATH_MARK);
}

/*
 * The library is linked with -z initfirst: there is one thread, and not even libc's constructors have run. A wrapper
 * may have started the runtime already, but only here is it safe to load a library.
 */
__attribute__((constructor)) static void construct(int count, char **arguments, char **environment)
{
	if (environ && is_loaded_by_attach())
		return;
	lifecycle_start();
	libunwind_load(count, arguments, environment);
}

void lifecycle_after_fork(void)
{
	run_alone(AFTER_FORK);
}

void lifecycle_before_exec(void)
{
	run_column(BEFORE_EXEC);
}

void lifecycle_after_failed_exec(void)
{
	run_column(AFTER_FAILED_EXEC);
}

static void start_glibc_late(void)
{
	const char *lack = glibc_start_late();

	if (lack)
		process_give_up(lack);
}

static void start_admission(void)
{
	if (!admission_start())
		process_give_up("the kernel could not keep its children out of its profile; that takes Linux 4.14");
}

/*
 * The same for an attached process. Nothing here may end it, or take over its signals, its exit or its standard error.
 * To each attachment the records of the one before are what a parent's are to a forked child.
 */
static void (*const attach_stages[][LIFECYCLE_STEPS])(void) = {
	{ system_start },
	{ memory_mark_mappings },
	{ symbols_start_late },
	{ process_start_late },
	{ start_glibc_late },
	{ start_admission, admission_restart_in_child },
	{ [LIFECYCLE_ATTACH_TO_CHILD] = exclusive_restart_in_child },
	{ [LIFECYCLE_ATTACH_TO_CHILD] = world_restart_in_child },

	/* The wrappers are only listed here. */
	{ bindings_start },
	{ waits_start },
	{ resources_start },
	{ mmap_start },
	{ allocator_start, [LIFECYCLE_DETACH] = blocks_forget_all },
	{ heap_wrappers_start },
	{ other_wrappers_start },

	{ frames_start, [LIFECYCLE_DETACH] = frames_unload_all },
	{ [LIFECYCLE_ATTACH] = context_start, tree_restart_in_child },
	{ [LIFECYCLE_DETACH] = keep_restart_in_child },
	{ [LIFECYCLE_DETACH] = thread_forget_all },
	{ [LIFECYCLE_ATTACH] = counters_start, counters_restart_in_child },

	{ [LIFECYCLE_ATTACH_TO_CHILD] = requests_restart_in_child, requests_listen },
	{ [LIFECYCLE_ATTACH] = live_profile_restart_in_child, live_file_restart_in_child },
	{ descriptors_start, [LIFECYCLE_ATTACH] = descriptors_restart_in_child, descriptors_forget_all },
	{ [LIFECYCLE_DETACH] = mapping_origins_forget_all },
	{ [LIFECYCLE_ATTACH] = live_resources_restart_in_child },
	{ tracking_start },
};

void lifecycle_run(enum lifecycle_step step)
{
	for (size_t row = 0; row < COUNT_OF(attach_stages); row++)
		if (attach_stages[row][step])
			attach_stages[row][step]();
}
