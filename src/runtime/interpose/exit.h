/* Runs the check at exit, quick_exit and _exit, after all of the program's handlers. */
#pragma once

void exit_start(void);
