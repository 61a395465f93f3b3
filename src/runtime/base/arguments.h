/* The command line, as traces and reports give it: see common/command_line.h. */
#pragma once

/* Sets the `argument*` fields of `process`. Call once the options are read, before the program can set a title. */
void arguments_copy(char *const *arguments);
