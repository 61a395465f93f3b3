/*
 * The streams, joinable threads and children that the program has made and not disposed of, each by its handle: an
 * address, a pthread_t or a pid. They are kept in the registry. Call inside a section.
 */
#pragma once

#include "common/trace_format.h"
#include "runtime/resources/origin.h"

#include <signal.h>

struct handle {
	enum resource_kind kind;
	uintptr_t value;
	struct origin origin;
	int descriptor; /* a stream's, or -1 */
};

void handles_add(struct handle handle);

/* Counts the additions so far. It needs no section. */
uint64_t handles_serial(void);

/*
 * Removes the one with this kind and value, and fills in the rest. One that was added after `serial` stays: its value
 * has been given out again.
 */
bool handles_remove(struct handle *handle, uint64_t serial);
void handles_remove_all(enum resource_kind kind);

/* Leaves out those that were inherited, or made during a pause. The world must be stopped. */
void handles_each(void (*visit)(const struct handle *handle, void *data), void *data);

/* Asks about a child without reaping it. False if it is no child any more; `si_pid` is 0 while it runs. */
bool handles_peek_child(int pid, siginfo_t *info);
