#include "runtime/output/records.h"

#include "runtime/base/process.h"

size_t records_size(const struct piece *pieces)
{
	size_t size = 0;

	for (; pieces->data; pieces++)
		size += pieces->size;
	return size;
}

void records_process(record_sink *sink, struct trace_process facts)
{
	facts.pid = process.pid;
	facts.parent = process.parent;
	facts.image = process.image;
	facts.start_time = process.start_time;
	facts.sample = settings.sample;
	facts.flags |= process.forked ? PROCESS_FORKED : 0;
	facts.argument_count = process.argument_count;
	RECORD(sink, TRACE_PROCESS, PIECE(facts), STRING_PIECE(process.executable), STRING_PIECE(process.directory),
	       STRING_PIECE(blocks_allocator_name()), { process.arguments, process.arguments_size });
}

void records_module(record_sink *sink, const struct module *module)
{
	const char *root = process.root && *module->path == '/' ? process.root : "";

	RECORD(sink, TRACE_MODULE, PIECE(module->facts), { root, strlen(root) }, STRING_PIECE(module->path));
}

void records_frame(record_sink *sink, frame_id id)
{
	struct trace_frame frame = frames_describe(id);

	RECORD(sink, TRACE_FRAMES, PIECE(frame));
	if (frame.kind == FRAME_SCRIPT) {
		const struct script *script = frames_script(id);
		struct trace_script facts = { id, script->line };

		RECORD(sink, TRACE_SCRIPT, PIECE(facts), STRING_PIECE(script->function), STRING_PIECE(script->file));
	}
}

void records_thread(record_sink *sink, const struct thread *thread)
{
	RECORD(sink, TRACE_THREAD, PIECE(thread->facts));
}

void records_node(record_sink *sink, context_id id)
{
	struct trace_node node = { id, tree_node(id)->parent, tree_node(id)->frame,
				   tree_is_own(id) ? tree_owner(id) : 0 };

	RECORD(sink, TRACE_NODES, PIECE(node));
}
