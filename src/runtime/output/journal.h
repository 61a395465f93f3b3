/* The runtime's side of the journal of `leaktrace run`; see common/run_protocol.h. Safe in a vfork child. */
#pragma once

#include "common/run_protocol.h"

#include <stdbool.h>
#include <stddef.h>

/* These do nothing under a plain preload. */
void journal_start(void);
void journal_restart_in_child(void);

enum run_purpose journal_purpose(void);

/* For `inject`: a call has failed in this process; it will end the run; its trace is written. */
void journal_note_injection(void);
void journal_note_cut(void);
void journal_end_if_cut(void);

void journal_note(enum journal_event event, unsigned flags, int pid, int parent, const char *path);

/* Says that a process cannot report, for the reason `error` (-errno). */
void journal_note_failure(int pid, const char *executable, int error);

/* Whether a program that is started now could write to it. */
bool journal_is_within_reach(void);
/* Call before the program gives up its access to files. */
void journal_keep_open(void);

/* These return 0 or -errno, and the first two serve as a trace_sink. The first fails for a trace of several pieces. */
int journal_add_whole_trace(int unused, const void *bytes, size_t size);
int journal_add_to_trace(int unused, const void *bytes, size_t size);
int journal_note_finished(void);
