/*
 * Names the words that held a pointer, as the source does. A name is given only where the debug information puts a
 * variable at a place that had the value, or where a block's size and layout fit just one type of its allocator's.
 */
#pragma once

#include "common/explain_format.h"
#include "tool/model/merge.h"

/* The caller frees the strings, which are NULL if there is no name. */
struct name {
	char *expression;             /* "user->label" */
	char *member;                 /* "label" */
	const struct frame *function; /* that has the variable, or NULL */
};

void naming_clear(struct name *name);
#define OWNED_NAME __attribute__((cleanup(naming_clear))) struct name

/* The variable of a call that had the pointer. Parameters count only `with_parameters`. */
struct name naming_local(const struct trace_view *view, const struct trace_activation *activation,
			 bool with_parameters);

/* The last holder of a history, or another that has no frames. */
struct name naming_holder(const struct trace_view *view, const struct trace_holder *holder,
			  const struct trace_history *history);

/* The frame of a stack that freed or shrank a holder, past those functions that only pass an untyped pointer on. */
const struct frame *naming_releaser(const struct trace_view *view, const struct stack *stack,
				    const struct trace_holder *holder);

/* As locals_result_words(), for one of the frames at a context. */
int naming_result_words(const struct trace_view *view, const struct context *context, unsigned depth);
