/* The resources that the gated processes left behind, the mappings that they still hold, and their crashes. */
#pragma once

#include "tool/model/annotations.h"

struct trace_annotation;

/* One descriptor, stream, mapping, thread or child. */
struct resource {
	struct trace_resource record;  /* its ids mean nothing here */
	const struct context *context; /* NULL if no wrapper saw it created */
	const char *detail;            /* the trace's description; interned */
	const char *description;       /* the same, with a socket's family */
	const struct scope *scope;     /* or NULL */
	const char *test;              /* or NULL */
	const struct suppression *suppression;
	const struct process *process;
	bool is_cut_short; /* its process crashed, and may have been using it: it is listed, but not gated */
};

/* A trace_held_mapping, added up over the processes. */
struct held_mapping {
	const struct context *context, *holders[MAPPING_HOLDERS];
	const struct root *root;
	struct trace_amount amount;
};

struct crash {
	struct trace_crash record;
	const struct context *context; /* or NULL */
	const struct process *process;
	const char *test;                      /* or NULL */
	const struct suppression *suppression; /* only after a failed call, since no other crash is gated */
};

struct resources {
	GPtrArray *list; /* of struct resource, process by process; with the descriptors that are no findings */
	GPtrArray *held_mappings, *crashes;
	GHashTable *index; /* private */
};

struct resources *resources_new(void);
void resources_free(struct resources *resources);

/* Takes a TRACE_RESOURCE, TRACE_HELD_MAPPING or TRACE_CRASH. `scope` is that of a resource. */
void resources_merge(struct model *model, const struct annotation_source *source, const struct trace_annotation *row,
		     const struct scope *scope);

/* "AF_INET socket", in Valgrind's words. The caller frees it. */
char *resources_socket_name(unsigned family);

static inline bool resource_is_finding(const struct resource *resource)
{
	return resource->record.owner == OWNER_PROGRAM && !resource->suppression;
}

static inline struct trace_amount resource_amount(const struct resource *resource)
{
	return (struct trace_amount){ 1, resource->record.bytes };
}
