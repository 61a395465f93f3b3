/* Tells `leaktrace inject` how to start this program again by itself; see common/injection_format.h. */
#pragma once

/* Call at the start, before the program can change its arguments. Without the file, the whole command runs again. */
void launch_file_write(void);
