#include "tool/attach/obstacles.h"

#include "tool/attach/filters.h"
#include "tool/attach/task.h"

#include <cpuid.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <unistd.h>

#define UNLESS_IGNORED "or pass --ignore-seccomp if you know that it only makes calls fail, as Docker's does"

static uint64_t filter_count(int thread)
{
	g_autofree char *status = task_read(thread, "status", NULL);

	return MAX(task_number(status, "Seccomp_filters"), !!task_number(status, "Seccomp"));
}

/* In one container, this command runs under the same filters, and has made the same calls as it was loaded. */
char *obstacles_of_unread_filters(const struct attach_job *job, int thread)
{
	if (job->ignores_seccomp ||
	    (filter_count(thread) == filter_count(getpid()) && task_shares_namespace(thread, "mnt")))
		return NULL;
	return g_strdup("it has a seccomp filter, which could kill it for loading a library, and which takes "
			"CAP_SYS_ADMIN to read; run this as root outside any container, " UNLESS_IGNORED);
}

static bool threads_differ_in_filters(int thread)
{
	g_autoptr(GArray) threads = task_siblings(thread);
	uint64_t count = filter_count(thread);

	for (unsigned i = 0; i < threads->len; i++) {
		int other = g_array_index(threads, int, i);
		g_autofree char *name = filter_count(other) != count ? task_read(other, "comm", NULL) : NULL;

		/* One that has just ended has no filters either. */
		if (name)
			return true;
	}
	return false;
}

static bool can_save_vector_registers(void)
{
	unsigned unused = 0, features = 0;

	return __get_cpuid(1, &unused, &unused, &features, &unused) && features & bit_OSXSAVE;
}

char *obstacles_find(const struct attach_job *job, int thread, const char *status)
{
	uint64_t tracer = task_number(status, "TracerPid"), mode = task_number(status, "Seccomp");

	if (task_number(status, "Tgid") != (uint64_t)job->pid)
		return g_strdup_printf("that is a thread; give the id of its process, %lu",
				       task_number(status, "Tgid"));
	if (!*task_field(status, "VmSize") && (task_number(status, "Kthread") || task_number(status, "PPid") == 2))
		return g_strdup("it is a thread of the kernel's");
	if (tracer)
		return g_strdup_printf("process %lu is tracing it; end that debugger or tracer first", tracer);
	if (*task_field(status, "State") == 'T')
		return g_strdup_printf("it is stopped; continue it first, with `kill -CONT %d`", job->pid);
	if (g_str_has_prefix(task_field(status, "x86_Thread_features"), "shstk"))
		return g_strdup("it has a shadow stack, on which no thread can be borrowed safely");
	if (!can_save_vector_registers())
		return g_strdup("this processor has no XSAVE instruction to save a thread's registers with");
	if (mode == SECCOMP_MODE_STRICT)
		return g_strdup("it is in seccomp's strict mode, and would be killed for loading a library");
	if (job->action == ATTACH_BEGIN && !job->ignores_seccomp && threads_differ_in_filters(thread))
		return g_strdup(
			"its threads have different seccomp filters, which could kill it for leaktrace's system "
			"calls; start it with `leaktrace run --live`, " UNLESS_IGNORED);
	return mode && !filters_can_be_read() ? obstacles_of_unread_filters(job, thread) : NULL;
}

static long yama_scope(void)
{
	g_autofree char *text = NULL;

	return g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL) ? strtol(text, NULL, 10)
											    : 0;
}

char *obstacles_explain_refusal(int thread)
{
	g_autofree char *own = task_read(getpid(), "status", NULL), *status = task_read(thread, "status", NULL);
	bool is_capable = g_ascii_strtoull(task_field(own, "CapEff"), NULL, 16) >> CAP_SYS_PTRACE & 1;
	long scope = yama_scope();

	if (scope > 2)
		return g_strdup(
			"kernel.yama.ptrace_scope is 3, which forbids all tracing until the next boot; start it "
			"with `leaktrace run --live`");
	if (is_capable)
		return g_strdup("a security policy forbids tracing it; look for a denial by AppArmor, SELinux or this "
				"container's seccomp profile");
	if (geteuid() == 0)
		return g_strdup(
			"tracing it takes CAP_SYS_PTRACE; run this outside the container, or give the container "
			"that capability (docker run --cap-add SYS_PTRACE)");
	if (task_number(status, "Uid") != geteuid())
		return g_strdup("it belongs to another user; run this as root");
	if (scope)
		return g_strdup_printf("kernel.yama.ptrace_scope is %ld; run this as root, or have root run `sysctl "
				       "kernel.yama.ptrace_scope=0`",
				       scope);
	return g_strdup("it has changed its user, has capabilities or has made itself undumpable, so only root may "
			"trace it; run this as root");
}
