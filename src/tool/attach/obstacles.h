/* Says what keeps this command from a process, and what to change. Each text is a clause that the caller frees. */
#pragma once

#include "tool/attach/attach.h"

/* What can be told without touching it, from the status of a thread that lives. NULL if there is nothing. */
char *obstacles_find(const struct attach_job *job, int thread, const char *status);

/* Why the kernel does not let it be traced. */
char *obstacles_explain_refusal(int thread);

/* For seccomp filters that cannot be read. NULL if they can be trusted all the same. */
char *obstacles_of_unread_filters(const struct attach_job *job, int thread);
