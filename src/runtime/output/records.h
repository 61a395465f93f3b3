/* Encodes the records that the trace and the live profile have in common; see common/trace_format.h. */
#pragma once

#include "common/trace_format.h"
#include "runtime/record/thread.h"
#include "runtime/unwind/modules.h"

#include <string.h>

/* A record's body is its pieces, one after another. */
struct piece {
	const void *data;
	size_t size;
};

/* Takes one record. A piece without data ends the list. */
typedef void record_sink(enum trace_type type, const struct piece *pieces);

#define PIECE(object) ((struct piece){ &(object), sizeof(object) })
#define STRING_PIECE(string) ((struct piece){ string, strlen(string) + 1 })
#define RECORD(sink, type, ...) (sink)(type, (const struct piece[]){ __VA_ARGS__, { NULL } })

size_t records_size(const struct piece *pieces);

/* Fills in what `facts` lacks of the process's identity: give it the duration, the ending, the status and flags. */
void records_process(record_sink *sink, struct trace_process facts);
void records_module(record_sink *sink, const struct module *module);
/* With its script, if it has one. */
void records_frame(record_sink *sink, frame_id id);
void records_thread(record_sink *sink, const struct thread *thread);
void records_node(record_sink *sink, context_id id);
