/* Reaches a process that has namespaces of its own from outside them. */
#pragma once

/* The id that it has for itself. */
int container_own_pid(int pid);

/* What goes before its paths, such as /proc/PID/root, or "" if it shares this command's root. The caller frees it. */
char *container_root(int pid);

/* As socket(), in its network namespace if this command may enter that. */
int container_socket(int pid, int domain, int type);
