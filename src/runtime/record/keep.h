/* Turns the sites of blocks into ones that can be stored and shown. Call inside a section. */
#pragma once

#include "runtime/record/tree.h"

/* Whether every site is wanted anyway, so that blocks get such sites at once, and no tree is swept. */
extern INTERNAL bool keep_is_for_all;

/* A site with the same stack that is no pair, and that no sweep frees. It may take the lock. */
context_id keep_site(context_id site);

/* Notes that a native frame is a call of Python's evaluation loop. */
void keep_note_loop(frame_id frame);
/* Needs the lock, or the world stopped. */
bool keep_is_loop(frame_id frame);

void keep_restart_in_child(void);
