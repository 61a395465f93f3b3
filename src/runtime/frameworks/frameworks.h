/*
 * Follows a test framework from test to test, and keeps test_case.h up to date. A framework is recognised by a call
 * that only it makes, so other programs pay nothing, and symbols are not needed but for Unity. Its objects are only
 * read, and are identified by their shape. Where that is not as expected, there is no current test.
 */
#pragma once

#include "runtime/unwind/walk.h"

void frameworks_start(void);

/* A set of enum trace_runner, found at the start. */
extern INTERNAL uint64_t frameworks_runners;

/* For the wrappers of getenv, signal and sigaction. Call them outside a section. */
void frameworks_note_variable(const char *name, struct caller caller);
void frameworks_note_handler(int signal, sighandler_t handler, struct caller caller);
void frameworks_note_action(int signal, const struct sigaction *action, const struct sigaction *former,
			    struct caller caller);

/*
 * GoogleTest and Unity make no telling call between their tests. With either, pass each walked stack to this, inside a
 * section. It returns whether the current test has changed; the predictor must then forget that stack too.
 */
extern INTERNAL _Atomic bool frameworks_need_stacks;
bool frameworks_see_stack(const struct walk *walk);

/*
 * Where a test may start without a walk, also call this before a stack is predicted. frames_are_not_enough is then set
 * as well.
 */
extern INTERNAL _Atomic bool frameworks_are_polled;
void frameworks_poll(void);
