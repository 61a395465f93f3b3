/*
 * Borrows a stopped thread to call functions in its process: see stub.h. One change of its registers starts the calls,
 * and from then on the thread would finish them alone.
 */
#pragma once

#include "tool/attach/stub.h"
#include "tool/attach/tracee.h"

struct remote {
	struct tracee *tracee;
	uint64_t stub;
	uint64_t control;      /* 0 once the thread is no longer asking for calls */
	enum tracee_stop stop; /* the latest */
	size_t data_used, last_calls;
};

/* Call remote_end() whatever the result. It is false if a signal came first, or the process has no memory to spare. */
bool remote_begin(struct remote *remote, struct tracee *tracee, uint64_t stub);
/* Releases the thread, with errno and dlerror() as they were. False if it has ended or is overdue. */
bool remote_end(struct remote *remote);

/* Copies the stub into the process, and gives its address or 0. */
uint64_t remote_place_stub(const struct image *image);

/* These do nothing, and give 0, once one of them has failed. */
uint64_t remote_call(struct remote *remote, uint64_t function, uint64_t first, uint64_t second);
/* Copies data into the process until remote_end(). */
uint64_t remote_copy(struct remote *remote, const void *data, size_t size);
/* Has a function called at the end, whether or not this command lives to see it. */
void remote_call_last(struct remote *remote, uint64_t function, uint64_t argument);
/* As remote_call(), and the result becomes the argument of `undo`, which is called at the end. */
uint64_t remote_acquire(struct remote *remote, uint64_t function, uint64_t first, uint64_t second, uint64_t undo);
