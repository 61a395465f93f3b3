/* The hooks by which a program that was written for LeakSanitizer controls its check. */
#pragma once

#include "runtime/output/findings.h"

/* Calls __lsan_default_suppressions and __lsan_is_turned_off. They are the program's code, so its threads must run. */
void program_hooks_ask(struct findings *findings);

/* For __lsan_do_leak_check: true only the first time. After a pass, there is no leak check at exit. */
bool program_hooks_begin_early_check(void);
void program_hooks_note_early_pass(void);

/* For a program that changes Valgrind's options. The first fails for a second file. */
bool program_hooks_add_suppressions(const char *path);
void program_hooks_switch_check_at_exit(bool is_on);

void program_hooks_start(void);
void program_hooks_restart_in_child(void);
