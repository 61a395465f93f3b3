/* A library that does nothing: what any preload costs a process. */
int unused_by_anyone;
