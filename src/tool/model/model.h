/*
 * The merged contents of any number of traces. No trace is kept, so memory grows with the number of distinct calling
 * contexts, plus a small record for each process. Merging looks up symbols only for suppressions and mismatched frees.
 */
#pragma once

#include "tool/model/context.h"
#include "tool/model/injection.h"
#include "tool/model/tests.h"
#include "tool/trace/input.h"

struct resource;
struct suppression;
struct trace_view;

/* The owner of a calling-context tree. Threads with the same number and name in different processes are one. */
struct thread {
	unsigned number;
	const char *name;
	int tid; /* in the first such process */
};

/* What one thread allocated in one context. The counters are zero unless the trace has a profile. */
struct site {
	const struct context *context;
	const struct thread *thread; /* may be NULL */
	struct trace_amount allocated, freed;
	int64_t peak_blocks, peak_bytes;
	uint64_t short_lived;
	struct trace_amount held[LEAK_KINDS];          /* at the check, unless suppressed; estimates when sampling */
	struct trace_amount resources[RESOURCE_KINDS]; /* left behind, unless suppressed */
};

/* A trace_root. */
struct root {
	enum trace_root_kind kind;
	const struct module *module;
	uint64_t address;            /* 0 unless ROOT_GLOBAL: the others differ from process to process */
	int tid;                     /* in the first process that had this root */
	const struct thread *thread; /* the thread with that tid, if it ever allocated */
};

/* The blocks of one context and kind that were reached through `parent` or from `root`; see trace_retention_node. */
struct retention_node {
	const struct retention_node *parent;
	const struct root *root;
	const struct context *context;
	enum leak_kind kind;
	const struct suppression *suppression; /* the entry that matches it or an ancestor, or NULL */
	const struct injection *injection;     /* or NULL */
	struct trace_amount amount, estimate;
	struct trace_pointer pointer; /* the first process's, with all inherited blocks; or zeros */
	const char *variable;         /* the Python variable that holds most of the blocks, or NULL */
	GArray *tests;                /* struct test_share, or NULL */
	struct process_set seen_in;
};

struct heap_event {
	uint64_t address, size;
	const struct context *site;
	bool is_free;
};

/* All errors of one kind in one context; the details are the first one's. */
struct heap_error {
	struct trace_error record; /* its node ids mean nothing here */
	const struct context *stack, *allocated, *freed;
	const struct suppression *suppression;
	const struct injection *injection; /* or NULL */
	GArray *events;                    /* struct heap_event, oldest first */
	GArray *tests;                     /* struct test_share, or NULL */
	bool is_vector_load; /* it began before the block, and `address` has been moved to the block's start */
	struct process_set seen_in;
};

/* What the gated processes did, taken together. */
struct profile {
	GPtrArray *sites;
	GPtrArray *retention_nodes; /* a parent comes before its children */
	GPtrArray *errors;
	GPtrArray *threads;
	struct breakdown *breakdown;     /* by process */
	struct annotations *annotations; /* scopes and objects */
	struct resources *resources;
	struct memory *memory;
	struct profile_index *index; /* private */
};

/* The callbacks through which merging finds out what is suppressed. */
struct suppressor {
	void *self;
	const GPtrArray *notices; /* about the entries */
	/* Adds the entries that are built into a program, or that it read from a file, unless that is "". */
	bool (*add_built_in)(void *self, const struct process *process, const char *entries, const char *file,
			     GError **error);
	/* Whether there are any entries for a process; if not, only leaks are matched, for the defaults. */
	bool (*applies)(void *self, const struct process *process);
	const struct suppression *(*match_leak)(void *self, const struct process *process, const struct context *site,
						enum leak_kind kind);
	const struct suppression *(*match_error)(void *self, const struct process *process,
						 const struct heap_error *error);
	const struct suppression *(*match_resource)(void *self, const struct resource *resource);
};

/* Sees each trace of a gated process as it is merged, for the records that the model does not read. */
struct trace_observer {
	void (*observe)(void *data, const struct trace_view *view);
	void *data;
};

struct model {
	const struct options *options;
	struct symbols *symbols;
	struct contexts *contexts;

	/* These are optional. Set them before adding traces. */
	struct suppressor suppressor;
	struct trace_observer observer;
	GHashTable *sites_by_number; /* receives the context of each KEY(pid, node id) */
	bool gates_only_command;     /* gate only `command_pid` and its forked children */
	bool never_skips_command;    /* SKIP does not apply to `command_pid` and its forked children */
	int command_pid;
	bool ignores_mismatches, ignores_empty_realloc; /* as Valgrind's flags can ask */

	GPtrArray *processes; /* in the order added; each one's `gating` is final once all are */
	GPtrArray *notices;   /* distinct sentences from the runtime */
	struct profile *profile;
	bool any_yours;
	bool has_through_module; /* a gated process has loaded one that THROUGH names */

	GHashTable *injections;
	GPtrArray *trials;          /* a struct process for each finding of `inject`; these are not in `processes` */
	struct trace_search search; /* the sum of all shards */
	char **search_command;      /* NULL unless there was a search */
	GHashTable *losses;         /* by a leak's stack: an array of struct loss, the commonest first */
	struct variables *variables;
};

/* `options` must outlive the model. */
struct model *model_new(const struct options *options);
void model_free(struct model *model);

/* Forgets every process, and keeps the symbols and contexts for those to come. */
void model_clear(struct model *model);

/* Whether the suppressor has entries for a process, and so may be asked to match. */
static inline bool model_suppresses(const struct model *model, const struct process *process)
{
	return model->suppressor.self && model->suppressor.applies(model->suppressor.self, process);
}

/* Whether THROUGH names a module. */
bool model_is_through(const struct model *model, const char *path);

void model_add_trace(struct model *model, const struct trace *trace);

/* An input that adds each trace to the model. `copy` may be NULL: see struct trace_input. */
struct trace_input model_input(struct model *model, FILE *copy);

/* One that only shows each trace to the observer. */
struct trace_input model_observing_input(struct model *model);

void model_add_untraced(struct model *model, const struct untraced_process *untraced);
