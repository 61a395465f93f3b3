/*
 * Lets a process that is about to die of a signal report first. The runtime's handler stands in wherever the program
 * has the default action, and the wrappers keep that from the program.
 */
#pragma once

void signals_start(void);
