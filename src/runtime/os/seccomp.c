#include "runtime/os/seccomp.h"

#include "common/bpf.h"
#include "runtime/os/arch.h"
#include "runtime/os/local.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>

struct seccomp_filter {
	const struct seccomp_filter *older;
	uint32_t number;           /* from 1 */
	const struct local *owner; /* NULL if it is for all threads */
	size_t length;
	struct sock_filter program[];
};

_Atomic bool seccomp_has_filters;
/* The list only grows, at its front, with release. */
static const struct seccomp_filter *_Atomic newest;

size_t seccomp_filter_size(size_t length)
{
	return sizeof(struct seccomp_filter) + length * sizeof(struct sock_filter);
}

void seccomp_add(struct seccomp_filter *filter, struct sock_fprog program, enum seccomp_reach reach)
{
	const struct seccomp_filter *_Atomic *list = reach == SECCOMP_VFORK_CHILD ? &local.vfork_filters : &newest;

	filter->length = program.len;
	memcpy(filter->program, program.filter, program.len * sizeof *program.filter);
	filter->owner = reach == SECCOMP_ALL_THREADS ? NULL : &local;
	filter->older = atomic_load(list);
	do
		filter->number = filter->older ? filter->older->number + 1 : 1;
	while (!atomic_compare_exchange_strong(list, &filter->older, filter));
	seccomp_has_filters = true;
}

void seccomp_note_thread(void)
{
	const struct seccomp_filter *filter = LOAD_ACQUIRE(&newest);

	if (!local.first_later_filter)
		local.first_later_filter = filter ? filter->number + 1 : 1;
}

/*
 * A thread inherits the filters of whichever thread started it, so any that is older may be among them. A filter for
 * all threads brings them the earlier ones of the thread that installs it.
 */
static bool list_allows(const struct seccomp_filter *filter, const struct seccomp_data *call)
{
	for (bool is_for_all = !local.first_later_filter; filter; filter = filter->older) {
		is_for_all |= !filter->owner || filter->number < local.first_later_filter;
		if (!is_for_all && filter->owner != &local)
			continue;
		uint32_t action =
			bpf_run(filter->program, filter->length, call, sizeof *call) & SECCOMP_RET_ACTION_FULL;

		if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
			return false;
	}
	return true;
}

bool seccomp_allows(long number, const long *arguments)
{
	struct seccomp_data call = { (int)number, MACHINE_AUDIT_ARCH, (uintptr_t)seccomp_allows };

	memcpy(call.args, arguments, sizeof call.args);
	return list_allows(LOAD_ACQUIRE(&newest), &call) && list_allows(LOAD_RELAXED(&local.vfork_filters), &call);
}

bool seccomp_is_active(void)
{
	/* EINVAL means a kernel without seccomp. */
	long mode = SYSCALL(SYS_prctl, PR_GET_SECCOMP);

	return mode != 0 && mode != -EINVAL;
}
