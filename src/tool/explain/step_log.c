#include "tool/explain/step_log.h"

#include "tool/render/shared/describe.h"
#include "tool/symbols/locals.h"

enum { LAST_LINES = 3 };

static const struct frames *frames_at(const struct trace_view *view, uint32_t node)
{
	const struct context *context = trace_view_context(view, node);
	const struct frames *frames = context ? contexts_frames(view->model->contexts, context) : NULL;

	return frames && frames->count ? frames : NULL;
}

/* The user's function that has the code at a node, or NULL. A linker's stub has none. */
static const struct frame *function_at(const struct trace_view *view, uint32_t node)
{
	const struct frames *frames = frames_at(view, node);
	const struct frame *frame = frames ? &frames->frame[frames->count - 1] : NULL;

	return frame && frame->name && frame->file && !frame->system ? frame : NULL;
}

/* A register that the function takes no pointer in was left over from something else. */
static bool takes_pointer(const struct trace_view *view, const struct frame *function, uint32_t arguments)
{
	return locals_pointer_arguments(view->model->symbols, function->module, function->offset) & arguments;
}

/* The names along one chain of calls. A function that ends in a jump has passed its arguments on. */
static GPtrArray *names_of(const struct trace_view *view, const struct trace_passing *chain)
{
	GPtrArray *names = g_ptr_array_new();

	for (const struct trace_passing *link = chain; link < chain + PASSING_DEPTH; link++) {
		const struct frame *entry = function_at(view, link->entry), *exit = function_at(view, link->exit);
		const struct frame *ends[] = { entry, exit };

		if (!(entry || exit) || !takes_pointer(view, entry ? entry : exit, link->arguments))
			break;
		for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
			if (ends[i] && takes_pointer(view, ends[i], link->arguments) &&
			    !g_ptr_array_find(names, ends[i]->name, NULL))
				g_ptr_array_add(names, (char *)ends[i]->name);
	}
	return names;
}

static void note_passing(const struct trace_view *view, const struct trace_step_log *step_log, GPtrArray *notes)
{
	for (size_t i = 0; i < STEP_LOG_PASSINGS; i++) {
		g_autoptr(GPtrArray) names = names_of(view, step_log->passings[i]);

		if (!names->len)
			continue;
		GString *note = g_string_new(NULL);

		g_string_printf(note, "it had been passed to %s", (const char *)names->pdata[0]);
		for (unsigned link = 1; link < names->len; link++)
			g_string_append_printf(note, "%s %s", link == 1 ? ", and from there to" : ", then to",
					       (const char *)names->pdata[link]);
		g_ptr_array_add(notes, g_string_free(note, false));
		return;
	}
}

static const struct frame *frame_of(const struct frames *frames, const struct frame *function)
{
	for (unsigned i = 0; frames && i < frames->count; i++)
		if (frames->frame[i].function == function->function && frames->frame[i].line)
			return &frames->frame[i];
	return NULL;
}

static void note_last_lines(const struct trace_view *view, const struct trace_step_log *step_log,
			    const struct frame *function, GPtrArray *notes)
{
	const struct frame *lines[LAST_LINES];
	size_t count = 0;

	for (size_t i = 0; i < STEP_LOG_INSTRUCTIONS && count < LAST_LINES; i++) {
		const struct frame *frame = frame_of(frames_at(view, step_log->instructions[i]), function);
		size_t known = 0;

		while (frame && known < count && lines[known]->line != frame->line)
			known++;
		if (frame && known == count && (!count || frame->file == lines[0]->file))
			lines[count++] = frame;
	}
	if (count < 2)
		return;
	g_autofree char *first = describe_place(lines[--count]);
	GString *note = g_string_new(NULL);

	g_string_printf(note, "the last lines that %s ran were %s", function->name, first);
	while (count--)
		g_string_append_printf(note, "%s %u", count ? "," : " and", lines[count]->line);
	g_ptr_array_add(notes, g_string_free(note, false));
}

void step_log_add_notes(const struct trace_view *view, const struct trace_step_log *step_log,
			const struct frame *function, GPtrArray *notes)
{
	note_passing(view, step_log, notes);
	if (function && function->name)
		note_last_lines(view, step_log, function, notes);
}
