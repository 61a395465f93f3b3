/* Replays a run's journal (common/run_protocol.h) to list the programs that should have left a trace. */
#pragma once

#include "common/run_protocol.h"

#include <glib.h>
#include <stdbool.h>

/* One program in one process. Programs that exec replaced, or that a nested run checks, are left out. */
struct journal_program {
	int pid, parent;
	const char *path;
	bool runtime_started; /* otherwise only its launch was logged */
	uint64_t image;       /* if the runtime started */
	unsigned obstacles;   /* if it did not: the reasons, as a set of enum journal_flag */
	bool finished;        /* it has left a trace */
	GByteArray *trace;    /* what it sent of its trace through the journal, or NULL */
	bool superseded;      /* a later program had its pid, so this one has ended or called exec */
	bool has_pid;         /* false if its parent did not learn it, as with system(); journal_read() sets this */
};

struct journal {
	GPtrArray *programs; /* in the order in which they started */
	const struct journal_header *header;

	bool is_damaged; /* an entry is cut short, as by a full disk, and those after it are lost */
	char *content;   /* private */
};

/* `command` is the first program, whose launch no process logs. Its path must outlive the result. */
struct journal *journal_read(const char *directory, const struct journal_program *command, GError **error);
void journal_free(struct journal *journal);
