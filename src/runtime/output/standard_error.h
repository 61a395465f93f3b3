/*
 * The standard error that the process started with, which is where a plain preload reports. Programs close it at exit
 * or give its number to a data file; but a copy kept from the start would hold a daemon's pipe open. So it is copied
 * only when the program closes it, and its identity is checked before any use.
 */
#pragma once

void standard_error_start(void);
void standard_error_restart_in_child(void);

/* Call before the program closes or replaces the descriptors from `first` to `last`. */
void standard_error_before_closing(unsigned first, unsigned last);

/* A descriptor for it, or -1 if it is gone. */
int standard_error_find(void);
