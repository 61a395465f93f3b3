#include "tool/live/look.h"

#include "tool/base/message.h"
#include "tool/base/rights.h"
#include "tool/live/breakdown.h"
#include "tool/live/pin_sizes.h"
#include "tool/live/request.h"
#include "tool/model/memory.h"
#include "tool/trace/copy.h"
#include "tool/trace/live.h"
#include "tool/trace/writer.h"

#include <errno.h>
#include <string.h>

#define HIDDEN_NOTICE                                                                                                 \
	"the resident set is not shown: only root may read the mappings of a process that has changed its user, and " \
	"its runtime must be as new as this command"

enum { NANOSECONDS_IN_MICROSECOND = 1000 };

/* Closes the file. */
static struct trace *read_trace(FILE *file, const struct target *target, GError **error)
{
	WITH_LIMITED_RIGHTS;
	g_autofree char *name = g_strdup_printf("the trace of process %d", target->pid);
	struct trace *trace = file ? trace_read(file, name, error) : NULL;

	if (file)
		fclose(file);
	else
		message_fail(error, "cannot read %s: %s", name, g_strerror(errno));
	return trace;
}

/* The file knows only the time of the heap's last change. */
static struct trace *read_profile(const struct target *target, GError **error)
{
	uint64_t now = (uint64_t)g_get_monotonic_time() * NANOSECONDS_IN_MICROSECOND;
	g_autoptr(GByteArray) bytes = trace_live_read(target->file, target->path, error);
	struct trace *trace = bytes ? read_trace(fmemopen(bytes->data, bytes->len, "rb"), target, error) : NULL;

	if (trace)
		trace->process.duration = MAX(trace->process.duration, now - MIN(now, trace->process.image));
	return trace;
}

static struct trace *ask(const struct target *target, bool in_copy, unsigned seconds, GError **error)
{
	int descriptor = request_trace(target, in_copy, seconds, error);

	return descriptor < 0 ? NULL : read_trace(fdopen(descriptor, "rb"), target, error);
}

/* Each page that the process writes to while its copy is checked takes memory twice. */
static bool has_room_for_copy(const struct breakdown *breakdown)
{
	const uint64_t *parts = breakdown->memory.parts;

	return breakdown->memory.limit_kind == LIMIT_UNKNOWN ||
	       breakdown->memory.room >= (parts[PART_HEAP] + parts[PART_MAPPINGS] + parts[PART_OTHER]) / 2;
}

/* A seccomp filter may kill the process for the clone. */
static bool may_copy(const struct target *target, struct look_settings settings)
{
	if (settings.copy != COPY_UNLESS_FILTERED || !target_has_unread_filter(target))
		return settings.copy != COPY_NEVER;
	if (!settings.options->quiet)
		message_print(
			"note: %s (pid %d) stops for the whole check, since it has a seccomp filter that leaktrace "
			"has not read; if that allows clone, as Docker's does, --copy shortens the pause",
			target->name, target->pid);
	return false;
}

/* Where a copy may have missed a pointer, only the process itself can say that a block is lost. */
static struct trace *check(const struct target *target, const struct breakdown *breakdown,
			   struct look_settings settings, GError **error)
{
	bool in_copy = has_room_for_copy(breakdown) && may_copy(target, settings);
	struct trace *trace = ask(target, in_copy, settings.seconds, error);

	if (!trace || !in_copy || !breakdown->copy_may_differ ||
	    !(trace->summary.totals[LEAK_DEFINITE].blocks || trace->summary.totals[LEAK_POSSIBLE].blocks))
		return trace;
	trace_free(trace);
	return ask(target, false, settings.seconds, error);
}

/* The allocator cannot be asked: a stopped thread may hold its locks. */
static void add_allocator_figures(struct trace *trace, const struct breakdown *breakdown,
				  const struct trace_occupancy *occupancy)
{
	size_t position = 0;
	struct trace_summary *summary = (void *)trace_next_record(trace, TRACE_SUMMARY, sizeof *summary, &position);
	const uint64_t *parts = breakdown->memory.parts;
	bool is_exact = occupancy && occupancy->in_use && !breakdown->has_older_blocks;

	if (!summary)
		return;
	summary->allocator_in_use = is_exact ? occupancy->in_use : parts[PART_HEAP];
	summary->allocator_resident = parts[PART_HEAP] + parts[PART_ALLOCATOR_FREE];
	summary->allocator_active = MIN(is_exact ? occupancy->active : parts[PART_HEAP], summary->allocator_resident);
	summary->allocator_retained = breakdown->memory.allocator_retained;
}

static void add_pin_size(GByteArray *bytes, int pid, const struct trace *trace, const struct breakdown *breakdown)
{
	if (!breakdown->pinned_chunks->len || !memory_has_much_free(&breakdown->memory))
		return;
	struct trace_pin_size pins = pin_sizes_find(pid, breakdown->pinned_chunks, trace);

	if (pins.blocks)
		trace_writer_add(bytes, TRACE_PIN_SIZE, &pins, sizeof pins);
}

static GByteArray *with_breakdown(int pid, struct trace *trace, struct breakdown *breakdown,
				  const struct options *options)
{
	size_t position = 0;
	const struct trace_occupancy *occupancy =
		trace_next_record(trace, TRACE_OCCUPANCY, sizeof *occupancy, &position);
	struct command_line line;

	breakdown_divide_heap(breakdown, occupancy);
	if (breakdown->is_known)
		add_allocator_figures(trace, breakdown, occupancy);
	trace_copy_mask_arguments(trace, options, &line);

	GByteArray *bytes = trace_copy_with_command_line(trace, &line);

	trace_writer_reopen(bytes);
	if (breakdown->is_known)
		trace_writer_add(bytes, TRACE_MEMORY, &breakdown->memory, sizeof breakdown->memory);
	else
		trace_writer_add(bytes, TRACE_NOTICE, HIDDEN_NOTICE, sizeof HIDDEN_NOTICE);
	if (breakdown->resource_sums->len)
		trace_writer_add(bytes, TRACE_RESOURCE_SUMS, breakdown->resource_sums->data,
				 breakdown->resource_sums->len * sizeof(struct trace_resource_sum));
	if (occupancy)
		add_pin_size(bytes, pid, trace, breakdown);
	trace_writer_finish(bytes);
	return bytes;
}

/* The breakdown comes first, so that it has nothing of the check's own, and the trace has all its stacks. */
GByteArray *look_take(const struct target *target, struct look_settings settings, GError **error)
{
	struct trace *trace = read_profile(target, error);

	if (!trace)
		return NULL;
	struct breakdown breakdown = breakdown_read(target->pid, trace);

	if (settings.stops) {
		trace_free(trace);
		trace = check(target, &breakdown, settings, error);
	}
	GByteArray *bytes = trace ? with_breakdown(target->pid, trace, &breakdown, settings.options) : NULL;

	g_clear_pointer(&trace, trace_free);
	breakdown_clear(&breakdown);
	return bytes;
}
