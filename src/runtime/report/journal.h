/* The runtime's side of the journal of `leaktrace run`; see common/run_protocol.h. Safe in a vfork child. */
#pragma once

#include "common/run_protocol.h"

/* These do nothing under a plain preload. */
void journal_start(void);
void journal_restart_in_child(void);

void journal_note(enum journal_event event, unsigned flags, int pid, int parent, const char *path);

/* Says that a process cannot report, for the reason `error` (-errno). */
void journal_note_failure(int pid, const char *executable, int error);
