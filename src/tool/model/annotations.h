/* What the gated processes recorded through the API, merged: scopes, metrics, objects and pools. */
#pragma once

#include "tool/model/model.h"

#define SCOPE_SEPARATOR "/"

struct metric {
	const char *name;
	struct trace_metric figures;
};

/* The counts include the scopes inside this one. Names are interned. */
struct scope {
	const char *name, *type;
	struct scope *parent; /* NULL at a root, which has no name and totals all scopes */
	unsigned depth;       /* 0 at a root */
	int pid;
	struct trace_scope figures;
	struct trace_amount leaked; /* definitely or indirectly lost, and not suppressed */
	GPtrArray *children, *metrics;
};

struct object_kind {
	const char *name;
	struct trace_kind figures; /* sums, except that the peak is the highest of any one process */
};

struct object_group {
	const struct object_kind *kind;
	const struct context *context;
	enum object_fate fate;
	bool is_handle;
	uint64_t example;
	struct trace_amount amount;
	struct process_set seen_in;
};

/* The part of a leak that was allocated in one scope. */
struct scope_share {
	const struct scope *scope;
	struct trace_amount amount;
};

/* A line that leaktrace_describe() prints, and the stack below it. */
struct captioned_stack {
	const char *caption;
	const struct context *context; /* or NULL */
};

struct annotations {
	struct scope *merged;    /* scopes with the same path and types are one */
	struct scope *instances; /* with DETAIL=all, each record of each trace */
	GPtrArray *kinds;
	GPtrArray *groups; /* unless suppressed */
	GArray *captioned_stacks;
	bool has_repeats; /* some instances combine several visits */

	GHashTable *members, *scope_shares; /* private, like the next */
	GPtrArray *owned_scopes;
};

/* The trace that is being merged, with what merge.c has worked out for it. */
struct annotation_source {
	const struct trace *trace;
	const struct process *process;
	const struct suppression *const *suppressions; /* one for each retention node */
	const char *const *tests;                      /* for tests_of_node() */
	const struct context *(*context_of)(void *merge, uint32_t node);
	struct site *(*site_of)(void *merge, uint32_t node); /* the node must exist, or be 0 */
	const struct root *(*root_of)(void *merge, uint32_t root);
	const struct module *(*module_of)(void *merge, uint32_t module); /* NULL if there is none */
	void *merge;
};

struct annotations *annotations_new(void);
void annotations_free(struct annotations *annotations);
void annotations_merge(struct model *model, const struct annotation_source *source);

/* Splits the blocks of one kind and stack by allocation scope. Returns struct scope_share, largest first, or NULL. */
const GPtrArray *annotations_scope_shares(const struct annotations *annotations, const struct stack *stack,
					  enum leak_kind kind);

/* The scopes below a root that have something to show, parents before children. The caller frees the array. */
GPtrArray *scope_list(const struct scope *root);

/* The total count and time of each name and type, as struct scope, longest first. The caller frees the array. */
GArray *scope_flatten(const struct scope *root);

/* "test/parse". The caller frees it. */
char *scope_path(const struct scope *scope);
