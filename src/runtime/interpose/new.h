/* The wrappers of C++'s operators new and delete. */
#pragma once

/* Finds out whether the program has replaced any of them. */
void new_start(void);
