/* What an attached process needs of the exported wrappers, which nothing binds to there: mappings, its end, sandboxes.
 */
#pragma once

/* Adds them to the bindings. */
void other_wrappers_start(void);
