#include "tool/render/shared/describe.h"

#include "tool/base/message.h"
#include "tool/render/shared/error_wording.h"
#include "tool/render/shared/source.h"

#include <inttypes.h>
#include <string.h>

enum { BRIEF_NAME_LIMIT = 72, COMMAND_LIMIT = 200 };

const char *const leak_kind_phrases[LEAK_KINDS] = { "definitely lost", "indirectly lost", "possibly lost",
						    "still reachable" };

struct words describe_amount(struct trace_amount amount)
{
	struct words words;

	g_snprintf(words.text, sizeof words.text, "%s in %s", COUNT(amount.bytes, "byte"),
		   COUNT(amount.blocks, "block"));
	return words;
}

/* "std::map<...>::insert" */
static char *fold_templates(const char *name)
{
	GString *folded = g_string_new(NULL);
	unsigned depth = 0;

	for (const char *at = name; *at; at++) {
		bool in_operator =
			g_str_has_suffix(folded->str, "operator") || g_str_has_suffix(folded->str, "operator<");

		if (*at == '<' && !in_operator && at > name)
			g_string_append(folded, depth++ ? "" : "<...>");
		else if (*at == '>' && depth && at[-1] != '-')
			depth--;
		else if (!depth)
			g_string_append_c(folded, *at);
	}
	return g_string_free(folded, false);
}

static char *address_in_module(const struct frame *frame)
{
	return g_strdup_printf("%s+0x%" PRIx64, frame->module ? frame->module->name : "?", frame->offset);
}

char *describe_function(const struct frame *frame, bool brief)
{
	if (!frame->function)
		return address_in_module(frame);
	if (!brief || strlen(frame->function) <= BRIEF_NAME_LIMIT)
		return g_strdup(frame->function);
	g_autofree char *name =
		strlen(frame->name) > BRIEF_NAME_LIMIT ? fold_templates(frame->name) : g_strdup(frame->name);

	return g_strconcat(name, frame->name == frame->function ? "" : "(...)", NULL);
}

char *describe_place(const struct frame *frame)
{
	if (frame->file && frame->line)
		return g_strdup_printf("%s:%u", source_short_path(frame->file), frame->line);
	if (frame->file)
		return g_strdup(source_short_path(frame->file));
	if (!frame->module || !frame->function)
		return g_strdup("");
	return frame->offset ? address_in_module(frame) : g_strdup(frame->module->name);
}

static char *describe_frame(const struct frame *frame, bool brief)
{
	g_autofree char *function = describe_function(frame, brief);
	g_autofree char *place = describe_place(frame);

	return *place ? g_strdup_printf("%s (%s)", function, place) : g_steal_pointer(&function);
}

char *describe_origin(const struct stack *stack)
{
	const struct frame *frame = stack ? stack_origin_frame(stack) : NULL;

	return frame ? describe_frame(frame, true) : g_strdup("an unknown function");
}

const char *describe_stack_end(const struct stack *stack)
{
	static const char *const ends[] = {
		[STACK_CUT] = "outer frames left out",
		[STACK_UNSAMPLED] = "not sampled: only the direct caller is known",
		[STACK_GENERATED] = "called from generated code",
	};

	return ends[stack->end];
}

char *describe_stack(const struct stack *stack)
{
	GString *lines = g_string_new(NULL);

	if (!stack)
		return g_string_free(lines, false);
	const struct frame *marked = stack_origin_frame(stack);

	for (unsigned i = 0; i < stack->count; i++) {
		g_autofree char *frame = describe_frame(stack->frames[i], false);
		g_autofree char *printable = message_printable(frame);

		g_string_append_printf(lines, "  %c %s\n", stack->frames[i] == marked ? '>' : ' ', printable);
		marked = stack->frames[i] == marked ? NULL : marked;
	}
	if (describe_stack_end(stack))
		g_string_append_printf(lines, "    ... %s\n", describe_stack_end(stack));
	return g_string_free(lines, false);
}

struct words describe_allowance(const struct leak *leak)
{
	struct trace_amount allowed = leak->site->match->amount;

	return allowed.bytes == BASELINE_ANY ? wording_count(allowed.blocks, "block") : describe_amount(allowed);
}

char *describe_leak(const struct leak *leak)
{
	g_autofree char *origin = describe_origin(leak->stack);
	GString *text = g_string_new(leak->estimated ? "about " : "");

	g_string_append_printf(text, "%s %s, allocated by %s in %s", AMOUNT(leak->amount),
			       leak_kind_phrases[leak->kind],
			       leak->stack->heap_function ? leak->stack->heap_function : "the program", origin);
	if (leak->held.blocks)
		g_string_append_printf(text, "; %s more hang from it", AMOUNT(leak->held));
	if (leak->status == STATUS_GROWN)
		g_string_append_printf(text, "; the baseline has %s", describe_allowance(leak).text);
	return g_string_free(text, false);
}

static char *describe_address(const struct error_finding *finding)
{
	const struct trace_error *error = &finding->first->record;
	bool freed = error_kind_specs[error->kind].block_is_freed || finding->freed;
	g_autofree char *block = g_strdup_printf("a %sblock of %s", freed ? "freed " : "", COUNT(error->size, "byte"));
	uint64_t offset = error->address - error->block;

	if (error->place == PLACE_STACK)
		return g_strdup("on the stack");
	if (error->place == PLACE_MODULE)
		return g_strdup("in static data or code");
	if (error->place != PLACE_BLOCK)
		return g_strdup("in no block");
	if (finding->first->is_vector_load)
		return g_strdup_printf("near the start of %s", block);
	if (error->address < error->block)
		return g_strdup_printf("at offset -%s of %s, before its start", NUMBER(error->block - error->address),
				       block);
	return g_strdup_printf("at offset %s of %s%s", NUMBER(offset), block,
			       offset >= error->size ? ", past its end" : "");
}

static const char *function_of(const struct stack *stack, const char *otherwise)
{
	return stack && stack->heap_function ? stack->heap_function : otherwise;
}

static char *describe_alignment(uint8_t coded)
{
	return coded ? g_strdup_printf("an alignment of %" PRIu64, UINT64_C(1) << (coded - 1) % 64)
		     : g_strdup("no alignment");
}

static char *describe_mismatch(const struct trace_error *error, const char *release)
{
	uint32_t size = error->mismatch & MISMATCH_LARGEST_SIZE;

	if (error->mismatch & MISMATCH_OF_SIZE)
		return g_strdup_printf("%s with a size of %s%s, of a block of %s", release,
				       size == MISMATCH_LARGEST_SIZE ? "at least " : "", COUNT(size, "byte"),
				       COUNT(error->size, "byte"));
	g_autofree char *given = describe_alignment((uint8_t)error->mismatch);
	g_autofree char *own = describe_alignment((uint8_t)(error->mismatch >> 8));

	return g_strdup_printf("%s with %s, of a block of %s that was allocated with %s", release, given,
			       COUNT(error->size, "byte"), own);
}

char *describe_error(const struct error_finding *finding)
{
	const struct trace_error *error = &finding->first->record;
	const struct error_kind_spec *kind = &error_kind_specs[error->kind];
	const char *release = function_of(finding->stack, "free");
	g_autofree char *address = describe_address(finding);
	g_autofree char *size =
		error->place == PLACE_BLOCK ? g_strconcat(" of ", COUNT(error->size, "byte"), NULL) : g_strdup("");

	if (error->mismatch)
		return describe_mismatch(error, release);
	if (error->access == ACCESS_REQUEST)
		return g_strdup_printf("%s with %s of %" PRId64, function_of(finding->stack, "an allocation"),
				       error->kind == ERROR_BAD_ALIGNMENT ? "an alignment" : "a size",
				       (int64_t)(error->kind == ERROR_BAD_ALIGNMENT ? error->address : error->size));
	if (error->access == ACCESS_CLOSE)
		return g_strdup_printf("%s of descriptor %" PRIu64 ", which was %s",
				       function_of(finding->stack, "close"), error->address,
				       error->kind == ERROR_DOUBLE_CLOSE ? "already closed" : "never open");
	if (kind->names_allocator)
		return g_strdup_printf("%s of a block%s that %s %s", release, size, kind->block_clause,
				       function_of(finding->allocated, "another allocator"));
	if (kind->block_clause)
		return g_strdup_printf("%s of a block%s that %s", release, size, kind->block_clause);
	switch (error->access) {
	case ACCESS_RELEASE:
		return g_strdup_printf("%s of 0x%" PRIx64 ", which lies %s", release, error->address, address);
	case ACCESS_PADDING:
		return g_strdup_printf("a write %s, noticed by %s", address, release);
	case ACCESS_PADDING_AT_EXIT:
		return g_strdup_printf("a write %s, noticed %s", address, kind->block_is_freed ? "later" : "at exit");
	default:
		return g_strdup_printf("a %s %s", error_access_specs[error->access].name, address);
	}
}

const struct stack *describe_error_stack(const struct error_finding *finding)
{
	return finding->stack ? finding->stack : finding->allocated;
}

char *describe_error_stacks(const struct error_finding *finding)
{
	const struct stack *stacks[] = { finding->stack, finding->freed, finding->allocated };
	bool is_close = finding->first->record.access == ACCESS_CLOSE;
	const char *const headings[] = { "at", is_close ? "first closed at" : "freed at",
					 is_close ? "opened at" : "allocated at" };
	GString *lines = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++) {
		g_autofree char *frames = stacks[i] ? describe_stack(stacks[i]) : NULL;

		if (frames)
			g_string_append_printf(lines, "%s\n%s", headings[i], frames);
	}
	return g_string_free(lines, false);
}

char *describe_processes(const struct process_set *seen_in)
{
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < seen_in->count; i++)
		g_string_append_printf(text, "%s%s (pid %d)", i ? ", " : "", process_name(seen_in->processes[i]),
				       seen_in->processes[i]->pid);
	return g_string_free(g_string_append(text, seen_in->more ? " and others" : ""), false);
}

static char *describe_words(char *const *words)
{
	GString *text = g_string_new(NULL);

	for (char *const *word = words; *word && text->len <= COMMAND_LIMIT; word++) {
		g_autofree char *quoted =
			!**word || strpbrk(*word, " \t\n'\"\\$&|;<>()*?") ? g_shell_quote(*word) : NULL;

		g_string_append_printf(text, "%s%s", word == words ? "" : " ", quoted ? quoted : *word);
	}
	if (text->len > COMMAND_LIMIT)
		g_string_append(g_string_truncate(text, COMMAND_LIMIT), "...");
	return g_string_free(text, false);
}

char *describe_command(const struct process *process)
{
	return describe_words(process->command);
}

char *describe_run(const struct report *report)
{
	if (report->input.command_line)
		return describe_words(report->input.command_line);
	if (report->input.model->search_command)
		return describe_words(report->input.model->search_command);
	if (report->input.model->processes->len == 1 && *report->input.command->command)
		return describe_command(report->input.command);
	return g_strdup("COMMAND");
}

double describe_fragmentation(const struct trace_summary *summary)
{
	enum { STEPS = 10000 };

	if (summary->allocator_resident <= summary->allocator_in_use)
		return 0;
	double share = 1 - (double)summary->allocator_in_use / (double)summary->allocator_resident;

	return (int)(share * STEPS + 0.5) / (double)STEPS;
}

char *describe_objects(const struct object_finding *objects)
{
	static const char *const fates[FATES] = { "never destroyed",
						  "never destroyed, and created again in the same place",
						  "destroyed without being alive" };

	return g_strdup_printf("%s of kind \"%s\" %s", COUNT(objects->amount.blocks, "object"),
			       objects->first->kind->name, fates[objects->first->fate]);
}
