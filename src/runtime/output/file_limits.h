/* Makes room for one more file in a process that is at its end. */
#pragma once

/* Raises its limits on the size and number of files, and closes some of its descriptors. */
void file_limits_lift(void);
