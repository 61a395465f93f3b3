/* This process's identity, how it was configured, and whether its verdict can still be trusted. */
#pragma once

#include "common/output_rule.h"
#include "runtime/os/compiler.h"

enum { MAX_NOTICES = 8 };

/* Written at start-up and in a forked child, and otherwise only read. */
struct process {
	int pid, parent;
	bool forked;
	bool is_attached; /* the runtime was loaded by `leaktrace attach`, and has not seen the whole heap */
	bool is_secure; /* AT_SECURE: whoever started it has fewer rights, so it is not checked and takes no options */
	uint64_t image; /* see trace_process */
	uint64_t start_time;    /* ns since 1970 */
	const char *executable; /* these three are absolute */
	const char *directory;
	const char *library;
	const char *root;          /* what goes before a module's path, for a command outside the container; or NULL */
	const char *run_directory; /* NULL under a plain preload */
	const char *arguments;     /* copied at the start, one string after another */
	size_t arguments_size;
	uint32_t argument_count;
	char **variables;             /* copies of the LEAKTRACE_* variables, with paths made absolute */
	char **environment;           /* the array that the process started with */
	struct range startup_vectors; /* argv and that array */
};

extern INTERNAL struct process process;
extern INTERNAL struct options settings;

/* Reads the options; a bad one ends the process. */
void process_start(void);
void process_restart_in_child(void);

/* For each attach, in place of process_start(). It reads nothing that the program may have changed. */
struct attach_request;
bool process_configure(const struct attach_request *request);
/* After that, and after the symbols are known. */
void process_start_late(void);

/* Nanoseconds since the process started, or was forked. */
uint64_t process_age(void);

/* False in a vfork child, which borrows its parent's memory. */
bool process_is_current(void);

/* The value of a variable in an environment, or NULL. */
const char *process_variable(char *const *environment, const char *name);

/* Makes the verdict "unchecked". The first reason, which must outlive the call, is the one reported. */
void process_give_up(const char *reason);
const char *process_unchecked_reason(void);

/* Adds a line to the report, once; the text must outlive the call. */
void process_add_notice(const char *notice);
/* NULL past the last. */
const char *process_notice(size_t index);

/* What this process reads and writes, for common/output_rule.h. */
struct run_files process_files(void);

/* Under a plain preload, when OUTPUT will not be written: an older report must not pass for this one. */
void process_remove_older_reports(void);

/* Says why on standard error, removes older reports and ends with status 125; for use before the program starts. */
_Noreturn void process_refuse(const char *message);
