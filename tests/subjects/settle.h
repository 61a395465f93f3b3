/* Waits until children and threads have ended, without reaping or joining them. */
#pragma once

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>

/* -1 is any child. */
static inline void await_child(int pid)
{
	siginfo_t info;

	waitid(pid < 0 ? P_ALL : P_PID, pid < 0 ? 0 : (id_t)pid, &info, WEXITED | WNOWAIT | __WALL);
}

/* Leaves out the thread that qemu has for itself. */
static inline int count_threads(void)
{
	DIR *tasks = opendir("/proc/self/task");
	int count = getenv("QEMU_LD_PREFIX") ? -1 : 0;

	for (const struct dirent *entry; (entry = readdir(tasks));)
		count += entry->d_name[0] != '.';
	closedir(tasks);
	return count;
}

static inline void await_thread_count(int count)
{
	while (count_threads() > count)
		sched_yield();
}

static inline void await_threads(void)
{
	await_thread_count(1);
}
