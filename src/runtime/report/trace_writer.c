#include "runtime/report/trace_writer.h"

#include "runtime/os/glibc.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"
#include "runtime/record/errors.h"
#include "runtime/report/trace_stream.h"
#include "runtime/unwind/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

/* The nodes and frames that the trace refers to, a bit each. */
struct selection {
	uint8_t *nodes, *frames;
	size_t size;
};

static bool test_and_set(uint8_t *bits, size_t index)
{
	bool was_set = bits[index / 8] >> index % 8 & 1;

	bits[index / 8] |= (uint8_t)(1 << index % 8);
	return was_set;
}

void trace_select_stack(struct selection *selection, context_id id)
{
	for (; id && !test_and_set(selection->nodes, id); id = tree_node(id)->parent)
		test_and_set(selection->frames, tree_node(id)->frame);
}

static void write_text(enum trace_type type, const char *text)
{
	if (text) {
		trace_stream_record(type);
		trace_stream_string(text);
	}
}

static void write_process(const struct findings *findings)
{
	struct trace_process facts = {
		.pid = process.pid,
		.parent = process.parent,
		.image = process.image,
		.start_time = process.start_time,
		.duration = glibc_monotonic_time() - process.image,
		.sample = settings.sample,
		.ending = findings->ending,
		.status = findings->status,
		.flags = (process.forked ? PROCESS_FORKED : 0) | (findings->profile ? PROCESS_PROFILE : 0) |
			 (findings->holdings.with_reachable ? PROCESS_REACHABLE : 0),
		.argument_count = process.argument_count,
	};

	trace_stream_record(TRACE_PROCESS);
	trace_stream_append(&facts, sizeof facts);
	trace_stream_string(process.executable);
	trace_stream_string(process.directory);
	trace_stream_string(heap.name);
	trace_stream_append(process.arguments, process.arguments_size);
	trace_stream_item(TRACE_SUMMARY, &findings->summary, sizeof findings->summary);
	for (size_t i = 0; process_notice(i); i++)
		write_text(TRACE_NOTICE, process_notice(i));
	write_text(TRACE_SUPPRESSIONS, findings->suppressions);
	for (const struct module *module = modules_first(); module; module = module->next) {
		trace_stream_record(TRACE_MODULE);
		trace_stream_append(&module->facts, sizeof module->facts);
		trace_stream_string(module->path);
	}
}

static void write_holdings(const struct holdings *holdings, struct selection *selection)
{
	VECTOR_EACH (struct trace_root, root, &holdings->roots)
		trace_stream_item(TRACE_ROOTS, root, sizeof *root);
	VECTOR_EACH (struct trace_retention_node, holding, &holdings->list) {
		trace_stream_item(TRACE_RETENTION_NODES, holding, sizeof *holding);
		trace_select_stack(selection, holding->site);
	}
	VECTOR_EACH (struct trace_link, link, &holdings->links)
		trace_stream_item(TRACE_LINKS, link, sizeof *link);
}

static void write_errors(struct selection *selection)
{
	const struct error *errors = NULL;
	size_t count = errors_list(&errors);

	for (const struct error *error = errors; error < errors + count; error++) {
		trace_stream_record(TRACE_ERROR);
		trace_stream_append(&error->facts, sizeof error->facts);
		trace_stream_append(error->events, error->event_count * sizeof *error->events);
		trace_select_stack(selection, error->facts.stack);
		trace_select_stack(selection, error->facts.allocated);
		trace_select_stack(selection, error->facts.freed);
		for (size_t i = 0; i < error->event_count; i++)
			trace_select_stack(selection, error->events[i].site);
	}
}

static void write_site_counters(const struct trace_counters *counts, void *selection)
{
	trace_stream_item(TRACE_COUNTERS, counts, sizeof *counts);
	trace_select_stack(selection, counts->site);
}

static void write_profile(struct selection *selection)
{
	const struct trace_moment *moments = NULL;
	size_t count = counters_timeline(&moments);

	for (size_t i = 0; i < count; i++)
		trace_stream_item(TRACE_TIMELINE, &moments[i], sizeof *moments);
	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		counters_each_site(&thread->counters, write_site_counters, selection);
}

static void write_frame(frame_id id)
{
	struct trace_frame frame = frames_describe(id);
	const struct script *script = frame.kind == FRAME_SCRIPT ? frames_script(id) : NULL;

	trace_stream_item(TRACE_FRAMES, &frame, sizeof frame);
	if (script) {
		trace_stream_item(TRACE_SCRIPT, &(struct trace_script){ id, script->line },
				  sizeof(struct trace_script));
		trace_stream_string(script->function);
		trace_stream_string(script->file);
	}
}

static void write_stacks(struct selection *selection)
{
	for (const struct thread *thread = thread_first(); thread; thread = thread->next) {
		trace_stream_record(TRACE_THREAD);
		trace_stream_append(&thread->facts, sizeof thread->facts);
	}
	for (frame_id id = 1; id < frames_end(); id++) {
		if (selection->frames[id / 8] >> id % 8 & 1)
			write_frame(id);
	}
	for (context_id id = CHUNK_NODES, end = tree_end(); id < end; id++) {
		if (selection->nodes[id / 8] >> id % 8 & 1) {
			struct trace_node node = { id, tree_node(id)->parent, tree_node(id)->frame,
						   tree_is_own(id) ? tree_owner(id) : 0 };

			trace_stream_item(TRACE_NODES, &node, sizeof node);
		}
	}
}

/* Its `nodes` are NULL if there is no memory. */
static struct selection empty_selection(void)
{
	size_t node_bytes = tree_end() / 8 + 1;
	struct selection selection = { .size = node_bytes + frames_end() / 8 + 1 };

	selection.nodes = memory_map(selection.size);
	selection.frames = selection.nodes ? selection.nodes + node_bytes : NULL;
	return selection;
}

static void write_records(const struct findings *findings)
{
	struct selection selection = empty_selection();

	if (!selection.nodes)
		return;
	write_holdings(&findings->holdings, &selection);
	write_errors(&selection);
	if (findings_hooks.write)
		findings_hooks.write(findings, &selection);
	if (findings->profile)
		write_profile(&selection);
	write_stacks(&selection);
	memory_unmap(selection.nodes, selection.size);
}

int trace_write_to(struct trace_sink sink, const struct findings *findings)
{
	trace_stream_begin(sink);
	write_process(findings);
	if (findings->stopped)
		write_records(findings);
	write_text(TRACE_UNCHECKED, process_unchecked_reason());
	return trace_stream_end();
}

int trace_write(int descriptor, const struct findings *findings)
{
	return trace_write_to((struct trace_sink){ system_write, descriptor }, findings);
}

int trace_write_exhibits(int descriptor, const struct exhibit *exhibits, size_t count)
{
	struct selection selection = empty_selection();

	if (!selection.nodes)
		return -ENOMEM;
	trace_stream_begin((struct trace_sink){ system_write, descriptor });
	write_process(&(struct findings){ .ending = ENDING_UNSCANNED });
	for (const struct exhibit *exhibit = exhibits; exhibit < exhibits + count; exhibit++) {
		trace_stream_record(TRACE_CAPTIONED_STACK);
		trace_stream_append(&(struct trace_captioned_stack){ exhibit->site },
				    sizeof(struct trace_captioned_stack));
		trace_stream_string(exhibit->caption);
		trace_select_stack(&selection, exhibit->site);
	}
	write_stacks(&selection);
	memory_unmap(selection.nodes, selection.size);
	return trace_stream_end();
}

int trace_write_into(const char *directory, int mode, const struct findings *findings)
{
	char path[PATH_MAX], draft[PATH_MAX];
	struct text path_text = TEXT_OVER(path), draft_text = TEXT_OVER(draft);

	text_format(&path_text, "%s/%d.%lu.trace", directory, process.pid, process.image);
	text_format(&draft_text, "%s.part", path);
	int descriptor = system_open(draft, O_WRONLY | O_CREAT | O_EXCL, mode ? mode : 0666);

	if (descriptor < 0)
		return descriptor;
	if (mode)
		SYSCALL(SYS_fchmod, descriptor, mode);
	int error = trace_write(descriptor, findings), closing = (int)SYSCALL(SYS_close, descriptor);

	error = error ? error : closing;
	error = error ? error : (int)SYSCALL(SYS_renameat, AT_FDCWD, draft, AT_FDCWD, path);
	if (error)
		SYSCALL(SYS_unlinkat, AT_FDCWD, draft, 0);
	return error;
}
