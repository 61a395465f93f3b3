#include "runtime/engine/describe.h"

#include "runtime/base/exclusive.h"
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/places.h"
#include "runtime/os/system.h"
#include "runtime/os/write_guard.h"
#include "runtime/output/command.h"
#include "runtime/output/plain_report.h"
#include "runtime/output/trace_writer.h"
#include "runtime/record/labels.h"
#include "runtime/record/scope.h"
#include "runtime/unwind/modules.h"

#include <string.h>

enum { CAPTION = 1024, CAPTIONS_PER_PLACE = 3 };

struct description {
	uintptr_t address;
	struct place places[MAX_PLACES];
	size_t place_count;
};

struct lines {
	struct captioned_stack stacks[MAX_PLACES * CAPTIONS_PER_PLACE];
	char captions[MAX_PLACES * CAPTIONS_PER_PLACE][CAPTION];
	size_t count;
};

static struct text add_captioned(struct lines *lines, context_id site)
{
	char *caption = lines->captions[lines->count];

	lines->stacks[lines->count++] = (struct captioned_stack){ caption, site == UNTRACKED_SITE ? 0 : site };
	return text_over(caption, CAPTION);
}

static void add_name(struct text *text, const char *before, const char *name)
{
	text_format(text, "%s\"", before);
	text_add_printable(text, name, strlen(name));
	text_add(text, "\"");
}

static void add_place(struct lines *lines, const struct place *place, uintptr_t address)
{
	bool is_object = place->type == ENTRY_OBJECT;
	const char *end = is_object ? "destroyed" : "freed";
	const struct label *label = labels_of(place->created);
	struct text text = add_captioned(lines, 0);

	text_format(&text, "leaktrace: 0x%lx is ", address);
	if (address == place->start)
		text_add(&text, "the start of");
	else
		text_format(&text, "%lu byte%s inside", address - place->start, address - place->start == 1 ? "" : "s");
	text_format(&text, " a %s %lu-byte %s", place->is_gone ? end : "live", place->size,
		    is_object ? "object" : "block");
	if (place->kind)
		add_name(&text, is_object ? " of kind " : " of pool ", place->kind);
	if (label->scope)
		add_name(&text, ", born in scope ", scope_by_id(label->scope)->name->text);
	text_add(&text, label->ignored ? ", ignored" : "");
	if (place->ended > UNTRACKED_SITE) {
		text = add_captioned(lines, place->ended);
		text_format(&text, "  %s at", end);
	}
	text = add_captioned(lines, place->created);
	text_format(&text, "  %s %s", is_object ? "created" : "allocated",
		    place->created == UNTRACKED_SITE ? "while tracking was paused" : "at");
}

static void add_other_memory(struct lines *lines, uintptr_t address)
{
	const struct module *module = modules_at(address);
	struct text text = add_captioned(lines, 0);

	text_format(&text, "leaktrace: 0x%lx is in no known block or object", address);
	if (module)
		add_name(&text, "; it lies in the code or data of ", module->path);
	else if (local.thread && range_holds(local.thread->walk.stack, address))
		text_add(&text, "; it lies in this thread's stack");
}

static bool show_with_names(const struct lines *lines)
{
	int trace = command_open_trace();

	if (trace < 0)
		return false;
	lock_acquire();
	int error = trace_write_captioned(trace, lines->stacks, lines->count);

	lock_release();
	bool shown = !error && command_run_on_trace("_describe", trace);

	system_close(trace);
	return shown;
}

static void show(void *data)
{
	const struct description *description = data;
	struct lines lines = { .count = 0 };

	for (size_t i = 0; i < description->place_count; i++)
		add_place(&lines, &description->places[i], description->address);
	if (!description->place_count)
		add_other_memory(&lines, description->address);
	struct write_guard guard = write_guard_begin();
	bool is_shown = description->place_count && show_with_names(&lines);

	for (size_t i = 0; !is_shown && i < lines.count; i++)
		plain_report_stack(command_output(), lines.stacks[i].caption, lines.stacks[i].site);
	write_guard_end(guard);
}

/* A crash inside the allocator leaves the thread in its section: then the records are only read. */
static void look_up(struct description *description)
{
	struct thread *self = ANNOTATIONS_ENTER();

	description->place_count = places_find(self, description->address, description->places);
	if (self)
		section_leave();
}

bool describe_print(const void *address)
{
	struct description description = { (uintptr_t)address };

	look_up(&description);
	if (!process.is_secure)
		exclusive_call(show, &description);
	return description.place_count != 0;
}

struct leaktrace_place describe_find(const void *address)
{
	struct description description = { (uintptr_t)address };
	const struct place *place = description.places;

	look_up(&description);
	if (!description.place_count)
		return (struct leaktrace_place){ LEAKTRACE_UNKNOWN };
	/* A live pool block says more than an object that once lay there. */
	for (size_t i = description.place_count; i--;)
		if (!description.places[i].is_gone && description.places[i].type != ENTRY_UNUSED)
			place = &description.places[i];
	return (struct leaktrace_place){ place->is_gone ? LEAKTRACE_FREED : LEAKTRACE_LIVE, place->start, place->size,
					 place->kind };
}
