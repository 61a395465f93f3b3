/* The command line, as traces and reports give it. */
#pragma once

/* Sets the `argument*` fields of `process`. Call once the options are read, before the program can set a title. */
void arguments_copy(char *const *arguments);
