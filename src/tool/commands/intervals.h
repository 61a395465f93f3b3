/* Shared by the commands that read a process again and again: their times, and how the user ends them. */
#pragma once

#include "tool/commands/invocation.h"

/* Takes seconds, or a number with s, m or h. It leaves `seconds` as it is if the flag was not given. */
bool intervals_parse(const struct invocation *invocation, const char *flag, double *seconds, GError **error);

/* From now on, the signals that would end the command only make intervals_are_over() true. */
void intervals_catch_signals(void);
bool intervals_are_over(void);

/* Waits until a time of g_get_monotonic_time(), a signal, or input on `descriptor`, which may be -1. True for input. */
bool intervals_wait(gint64 until, int descriptor);
