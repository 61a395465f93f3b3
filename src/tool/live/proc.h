/* Reads what /proc says about a process, with the rights of the user who started the command. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The contents of /proc/PID/NAME, or NULL. The caller frees them. */
char *proc_read(int pid, const char *name);

/* Opens that file for reading; -1 on failure. */
int proc_open(int pid, const char *name);

/* The numbers that name the entries of /proc/PID/NAME, as an array of int; or NULL. */
GArray *proc_list(int pid, const char *name);

/* A thread of the process that still runs: once the first has ended, its own files show no memory. */
int proc_running_thread(int pid);

/* The number after `key` at the start of a line, as in "VmRSS:" or "inactive_file ". `text` may be NULL. */
uint64_t proc_number(const char *text, const char *key, uint64_t otherwise);
