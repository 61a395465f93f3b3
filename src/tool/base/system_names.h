/* The symbolic names of errors and signals, which glibc itself gives only since 2.32. */
#pragma once

/* "ENOMEM", or NULL for an unknown error, or one that only drivers return. */
const char *system_names_error(int error);

/* "SIGSEGV", or NULL for a real-time or unknown signal. */
const char *system_names_signal(int signal);
