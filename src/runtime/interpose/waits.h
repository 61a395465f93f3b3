/*
 * Under LIVE, the wrappers of the functions that a signal would cut short even with SA_RESTART. When the runtime's own
 * signal has done that, they make the call again for the time or the bytes that are left.
 */
#pragma once

/* Call before resources_start(), whose wrappers go around these. */
void waits_start(void);
