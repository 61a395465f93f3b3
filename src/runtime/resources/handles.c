#include "runtime/resources/handles.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/os/system.h"
#include "runtime/record/tree.h"
#include "runtime/resources/registry.h"

#include <errno.h>
#include <sys/wait.h>

enum { FIRST_PRUNING = 256 };

static _Atomic uint64_t last_serial;
static size_t children, next_pruning = FIRST_PRUNING; /* guarded by the lock */

struct selection {
	enum resource_kind kind;
	bool (*is_chosen)(const struct entry *entry); /* NULL for all */
	struct vector entries;
};

static struct handle handle_of(const struct entry *entry)
{
	return (struct handle){ (enum resource_kind)entry->qualifier,
				entry->address,
				{ entry->site, entry->resource.scope, entry->resource.checkpoint },
				entry->resource.descriptor };
}

static void remove_entry(struct entry *entry)
{
	children -= entry->qualifier == RESOURCE_CHILD;
	registry_remove(entry);
}

static void select_entry(struct entry *entry, void *data)
{
	struct selection *selection = data;
	bool is_chosen = entry->type == ENTRY_RESOURCE && entry->qualifier == selection->kind &&
			 (!selection->is_chosen || selection->is_chosen(entry));
	struct entry **place = is_chosen ? VECTOR_PUSH(&selection->entries, struct entry *) : NULL;

	if (place)
		*place = entry;
}

static void remove_chosen(enum resource_kind kind, bool (*is_chosen)(const struct entry *entry))
{
	struct selection selection = { kind, is_chosen };

	lock_acquire();
	registry_each(select_entry, &selection);
	VECTOR_EACH (struct entry *, entry, &selection.entries)
		remove_entry(*entry);
	lock_release();
	vector_free(&selection.entries);
}

bool handles_peek_child(int pid, siginfo_t *info)
{
	*info = (siginfo_t){ 0 };
	long result = SYSCALL(SYS_waitid, P_PID, pid, info, WEXITED | WNOHANG | WNOWAIT | __WALL, NULL);

	if (result == -EPERM)
		process_give_up("its seccomp filter forbids asking about its children; allow waitid");
	return result == 0;
}

static bool is_reaped(const struct entry *child)
{
	siginfo_t info;

	return !handles_peek_child((int)child->address, &info);
}

void handles_add(struct handle handle)
{
	lock_acquire();
	/* Where SIGCHLD is ignored, no wrapper learns of a child's end. */
	if (children >= next_pruning) {
		remove_chosen(RESOURCE_CHILD, is_reaped);
		next_pruning = 2 * children + FIRST_PRUNING;
	}
	struct entry *entry = registry_find(ENTRY_RESOURCE, handle.kind, handle.value);

	if (!entry && (entry = registry_add(ENTRY_RESOURCE, handle.kind, handle.value)))
		children += handle.kind == RESOURCE_CHILD;
	if (entry) {
		entry->site = handle.origin.site;
		entry->resource.scope = handle.origin.scope;
		entry->resource.checkpoint = handle.origin.checkpoint;
		entry->resource.descriptor = handle.descriptor;
		entry->resource.serial = ++last_serial;
	}
	lock_release();
}

uint64_t handles_serial(void)
{
	return last_serial;
}

bool handles_remove(struct handle *handle, uint64_t serial)
{
	lock_acquire();
	struct entry *entry = registry_find(ENTRY_RESOURCE, handle->kind, handle->value);
	bool is_found = entry && entry->resource.serial <= serial;

	if (is_found) {
		*handle = handle_of(entry);
		remove_entry(entry);
	}
	lock_release();
	return is_found;
}

void handles_remove_all(enum resource_kind kind)
{
	remove_chosen(kind, NULL);
}

struct visitor {
	void (*visit)(const struct handle *handle, void *data);
	void *data;
};

static void visit_if_own(struct entry *entry, void *data)
{
	const struct visitor *visitor = data;
	struct handle handle = handle_of(entry);

	if (entry->type == ENTRY_RESOURCE && tree_is_own(entry->site))
		visitor->visit(&handle, visitor->data);
}

void handles_each(void (*visit)(const struct handle *handle, void *data), void *data)
{
	registry_each(visit_if_own, &(struct visitor){ visit, data });
}
