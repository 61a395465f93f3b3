#include "runtime/blocks/guarded/guard.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/blocks/guarded/protection.h"
#include "runtime/blocks/pattern.h"
#include "runtime/os/system.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>

#define USUAL_QUARANTINE (256UL << 20)
#define LARGEST_REQUEST (1UL << 40)

_Atomic bool guard_is_in_use;

/* All guarded by the lock. */
static struct {
	uint64_t budget, added;      /* bytes of memory beyond those requested */
	uint64_t space_limit, space; /* bytes of address space, quarantine included */
	uint64_t open_limit, open;
	uint64_t guarded, unguarded;
	struct slot *oldest, *newest; /* the quarantine */
	uint64_t quarantined;
} state;

static uint64_t half_of_memory(void)
{
	struct sysinfo machine = { 0 };

	SYSCALL(SYS_sysinfo, &machine);
	return smaller(machine.totalram * machine.mem_unit,
		       system_read_number("/sys/fs/cgroup/memory.max", UINT64_MAX)) /
	       2;
}

void guard_start(void)
{
	struct rlimit space = { RLIM_INFINITY };

	lock_acquire();
	if (!guard_is_in_use) {
		protection_start();
		SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space);
		state.budget = settings.guard_budget ? settings.guard_budget : half_of_memory();
		state.space_limit = space.rlim_cur / 4;
		state.open_limit = protection_open_limit();
		guard_is_in_use = true;
	}
	lock_release();
}

static struct range pages_of(const struct slot *slot)
{
	return (struct range){ align_down(slot->address, system_page_size),
			       align_up(slot->address + larger(slot->size, 1), system_page_size) };
}

static size_t length_of(struct range range)
{
	return range.end - range.start;
}

static size_t space_of(const struct slot *slot)
{
	return length_of(slots_range(slot)) + settings.guard_pages * system_page_size;
}

static void account(const struct slot *slot, int64_t sign)
{
	state.open += (uint64_t)sign;
	state.added += (uint64_t)sign * (length_of(pages_of(slot)) - slot->size + sizeof *slot);
}

static void give_back(struct slot *slot)
{
	state.space -= space_of(slot);
	slots_give_back(slot);
}

static void shorten_quarantine(void)
{
	struct slot *oldest = state.oldest;

	state.oldest = oldest->next;
	state.quarantined -= length_of(pages_of(oldest));
	give_back(oldest);
}

static struct slot *reserve(const struct slot *metadata, size_t alignment)
{
	size_t bytes = larger(metadata->size, 1) + (alignment > system_page_size ? alignment : 0);

	if (metadata->size > LARGEST_REQUEST || alignment > LARGEST_REQUEST || state.open >= state.open_limit ||
	    state.added >= state.budget)
		return NULL;
	while (state.oldest && state.space + bytes > state.space_limit)
		shorten_quarantine();
	struct slot *slot = state.space + bytes > state.space_limit ? NULL : slots_take(bytes);

	if (!slot)
		return NULL;
	struct range room = slots_range(slot);
	uint32_t index = slot->index;

	*slot = *metadata;
	slot->index = index;
	slot->state = SLOT_CHANGING;
	slot->address = settings.guard == GUARD_UNDERFLOW ? align_up(room.start, alignment)
							  : align_down(room.end - larger(metadata->size, 1), alignment);
	state.space += space_of(slot);
	account(slot, 1);
	return slot;
}

static struct range padding_before(const struct slot *slot)
{
	return (struct range){ pages_of(slot).start, slot->address };
}

static struct range padding_after(const struct slot *slot)
{
	return (struct range){ slot->address + slot->size, pages_of(slot).end };
}

void *guard_allocate(struct slot metadata, size_t alignment)
{
	lock_acquire();
	struct slot *slot = reserve(&metadata, alignment);

	lock_release();
	bool is_open = slot && protection_open(pages_of(slot));

	if (is_open) {
		pattern_fill(padding_before(slot));
		pattern_fill(padding_after(slot));
	}
	lock_acquire();
	if (slot)
		slot->state = is_open ? SLOT_LIVE : SLOT_UNUSED;
	if (slot && !is_open) {
		account(slot, -1);
		give_back(slot);
	}
	state.guarded += is_open;
	state.unguarded += !is_open && metadata.size <= LARGEST_REQUEST;
	lock_release();
	return is_open ? (void *)slot->address : NULL;
}

bool guard_find(uintptr_t address, struct block_history *history)
{
	lock_acquire();
	const struct slot *slot = slots_nearest(address);

	if (slot)
		*history = slots_history(slot);
	lock_release();
	return slot;
}

struct slot *guard_claim(uintptr_t address)
{
	lock_acquire();
	struct slot *slot = slots_nearest(address);

	slot = slot && slot->address == address && slot->state == SLOT_LIVE ? slot : NULL;
	if (slot)
		slot->state = SLOT_FREED;
	lock_release();
	return slot;
}

void guard_unclaim(struct slot *slot)
{
	lock_acquire();
	slot->state = SLOT_LIVE;
	lock_release();
}

void guard_retire(struct slot *slot, uint32_t site, int tid)
{
	slot->freed = site;
	slot->freed_tid = tid;
	protection_close(pages_of(slot));
	lock_acquire();
	account(slot, -1);
	slot->next = NULL;
	*(state.oldest ? &state.newest->next : &state.oldest) = slot;
	state.newest = slot;
	state.quarantined += length_of(pages_of(slot));
	while (state.quarantined > (settings.quarantine == QUARANTINE_AUTO ? USUAL_QUARANTINE : settings.quarantine))
		shorten_quarantine();
	lock_release();
}

uintptr_t guard_check_padding(const struct slot *slot)
{
	return pattern_check_around(padding_before(slot), padding_after(slot));
}

void guard_summarise(struct trace_summary *summary)
{
	summary->guarded = state.guarded;
	summary->unguarded = state.unguarded;
}

void guard_restart_in_child(void)
{
	state.guarded = state.unguarded = 0;
}
