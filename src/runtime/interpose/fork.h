/* A forked child starts afresh: it answers only for the blocks that it allocates itself. */
#pragma once

void fork_start(void);
