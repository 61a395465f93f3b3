#include "tool/model/injection.h"

#include "tool/base/table.h"
#include "tool/model/model.h"
#include "tool/model/roles.h"
#include "tool/trace/trace.h"

#include <signal.h>
#include <string.h>

void injection_free(struct injection *injection)
{
	g_free(injection->stack);
	g_free(injection);
}

static struct key key_of(const struct model *model, const struct trace *trace)
{
	return *trace->cause ? KEY(0, symbols_intern(model->symbols, trace->cause)) : KEY(trace->injected.key);
}

bool injection_is_repeat(const struct model *model, const struct trace *trace)
{
	return trace->injected.flags & INJECTED_FINDING && table_find(model->injections, key_of(model, trace));
}

/* The name of a function of libc's that fails exactly if its malloc does, or NULL. */
static const char *copier_of(const struct frame *frame)
{
	static const char *const copiers[] = { "strdup", "strndup", "wcsdup" };

	for (size_t i = 0; roles_is_language_runtime(frame->module) && frame->name && i < G_N_ELEMENTS(copiers); i++)
		if (g_str_has_suffix(frame->name, copiers[i]))
			return copiers[i];
	return NULL;
}

static struct stack *stack_of_call(const struct stack *whole)
{
	if (!whole)
		return g_new0(struct stack, 1);
	const char *copier = whole->count > 1 ? copier_of(whole->frames[0]) : NULL;
	unsigned count = whole->count - !!copier;
	struct stack *stack = g_malloc(sizeof *stack + count * sizeof(const struct frame *));

	*stack = (struct stack){ copier ? copier : whole->heap_function, whole->end, count };
	memcpy((void *)stack->frames, (const void *)(whole->frames + !!copier), count * sizeof(const struct frame *));
	return stack;
}

const struct injection *injection_merge(struct model *model, const struct trace *trace, const struct context *context)
{
	struct injection *known = table_find(model->injections, key_of(model, trace));

	if (known)
		return known;
	struct injection injection = { trace->injected.key,
				       trace->injected.error,
				       stack_of_call(contexts_stack(model->contexts, context)),
				       *trace->functions ? symbols_intern(model->symbols, trace->functions) : NULL,
				       trace->injected.flags & INJECTED_HANG,
				       trace->injected.flags & INJECTED_IN_DRIVER,
				       trace->injected.flags & INJECTED_PAST_DRIVER };

	return table_put(model->injections, key_of(model, trace), g_memdup2(&injection, sizeof injection));
}

void injection_merge_search(struct model *model, const struct trace *trace)
{
	struct trace_search *sum = &model->search;
	const struct trace_search *more = &trace->search;

	sum->contexts = MAX(sum->contexts, more->contexts);
	sum->tried += more->tried;
	sum->gave_up += more->gave_up;
	sum->timed_out += more->timed_out;
	sum->not_reached += more->not_reached;
	sum->not_repeated += more->not_repeated;
	sum->flags |= more->flags;
	if (model->search_command)
		return;
	model->search_command = g_new0(char *, trace->arguments->len + 1);
	for (unsigned i = 0; i < trace->arguments->len; i++)
		model->search_command[i] = g_strdup(trace->arguments->pdata[i]);
}

bool injection_search_is_complete(const struct model *model)
{
	return model->search_command && !model->search.flags && model->search.tried >= model->search.contexts;
}

/* glibc also aborts when it finds memory overwritten. */
bool injection_is_giving_up(int signal, const struct stack *stack)
{
	static const char *const alarms[] = { "__stack_chk_fail", "__chk_fail", "__fortify_fail", "malloc_printerr" };

	for (unsigned i = 0; stack && i < stack->count && roles_is_language_runtime(stack->frames[i]->module); i++)
		for (size_t alarm = 0; stack->frames[i]->name && alarm < G_N_ELEMENTS(alarms); alarm++)
			if (g_str_has_suffix(stack->frames[i]->name, alarms[alarm]))
				return false;
	return signal == SIGABRT || signal == SIGTRAP || signal == SIGILL;
}
