/* Under a plain preload: the files and directories that the options name. */
#pragma once

/* Refuses, before the program starts, those that common/output_rule.h forbids or that would fail only at its end. */
void output_paths_check(void);
