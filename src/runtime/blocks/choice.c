#include "runtime/blocks/choice.h"

#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/blocks/guarded/guard.h"
#include "runtime/blocks/guards.h"

enum { REDZONE_QUARANTINE = 256 << 10, LONG_QUARANTINE = 16 << 20 };

_Atomic bool choice_is_builtin;

static uint64_t builtin_quarantine(void)
{
	if (settings.quarantine != QUARANTINE_AUTO && !guards_use_pages())
		return larger(settings.quarantine, 1);
	return settings.guard == GUARD_REDZONE ? REDZONE_QUARANTINE : 0;
}

/* A live profile is for watching a program as it is, with the fragmentation of its own allocator. */
void blocks_start(void)
{
	bool wants_builtin = settings.allocator == ALLOCATOR_BUILTIN ||
			     (settings.allocator == ALLOCATOR_AUTO && !settings.live && heap_is_stock());

	if (guards_use_pages())
		guard_start();
	/* A block of the built-in heap must never get to another allocator's free. */
	if (process_unchecked_reason() || heap.is_bypassed) {
		if (settings.allocator == ALLOCATOR_BUILTIN || settings.guard == GUARD_REDZONE)
			process_add_notice(
				"the built-in heap and its redzones were not used, because some calls of free "
				"cannot be intercepted");
		settings.guard = settings.guard == GUARD_REDZONE ? GUARD_OFF : settings.guard;
	} else if (wants_builtin || settings.guard == GUARD_REDZONE) {
		builtin_start(builtin_quarantine());
		choice_is_builtin = wants_builtin;
	}
}

void blocks_lengthen_quarantine(void)
{
	if (settings.quarantine == QUARANTINE_AUTO)
		builtin_set_small_quarantine(LONG_QUARANTINE);
}

const char *blocks_allocator_name(void)
{
	return choice_is_builtin ? "builtin" : heap.name;
}

bool blocks_may_be_builtin(void)
{
	return builtin_is_in_use;
}

void blocks_note_tuning(struct blocks_thread *self)
{
	if (settings.allocator == ALLOCATOR_AUTO && atomic_exchange(&choice_is_builtin, false))
		builtin_flush(&self->builtin);
}

void blocks_use_native(void)
{
	choice_is_builtin = false;
}

bool blocks_trim(struct blocks_thread *self)
{
	return builtin_is_in_use && builtin_trim(&self->builtin);
}

void blocks_add_figures(struct heap_figures *figures)
{
	struct builtin_figures own = builtin_figures();

	figures->arena += own.active + own.dirty - own.huge_bytes;
	figures->uordblks += own.in_use - own.huge_bytes;
	figures->fordblks += own.active + own.dirty - own.in_use;
	figures->hblks += own.huge_blocks;
	figures->hblkhd += own.huge_bytes;
	figures->keepcost += own.dirty;
}

void blocks_read_statistics(struct trace_summary *summary, uint64_t cached)
{
	struct builtin_figures own = builtin_figures();

	summary->allocator_in_use = own.in_use;
	summary->allocator_active = own.active;
	summary->allocator_resident = own.active + own.dirty;
	summary->allocator_retained = own.mapped - summary->allocator_resident;
	heap_add_statistics(summary);
	summary->allocator_in_use -= smaller(cached, summary->allocator_in_use);
}

void blocks_stop_caching(void)
{
	STORE_RELAXED(&heap.caches_blocks, false);
}

void blocks_empty_cache(struct blocks_thread *self)
{
	ASSERT_UNLOCKED();
	cache_empty(&self->native.cache);
}

uint64_t blocks_cached_bytes(const struct blocks_thread *self)
{
	return cache_size(&self->native.cache);
}

void blocks_take_over_cache(struct blocks_thread *self, struct blocks_thread *former)
{
	cache_take_over(&self->native.cache, &former->native.cache);
}
