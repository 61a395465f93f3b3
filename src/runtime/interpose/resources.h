/*
 * The wrappers that track descriptors, streams, threads and children. They are not exported: libc's own symbols are
 * pointed at those that the options ask for, so the others cost nothing. An exported wrapper of the same function
 * reaches them through NEXT().
 */
#pragma once

/* Call before any exported wrapper has looked up its next function. */
void resources_start(void);
/* For a libpthread that is loaded later. */
void resources_start_threads(void);
