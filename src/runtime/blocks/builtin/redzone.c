#include "runtime/blocks/builtin/redzone.h"

#include "runtime/base/assertions.h"
#include "runtime/blocks/clear.h"
#include "runtime/blocks/pattern.h"
#include "runtime/os/fault.h"

enum { MOST_DAMAGE = 1 << 16 };

struct damage {
	struct block_history block;
	uintptr_t overwritten;
};

/* Writes to freed blocks are found far from where errors are recorded, so they wait here. Guarded by the lock. */
static struct vector damage;

struct block_history redzone_history(const struct slab *slab, size_t index)
{
	struct block block = slab_block(slab, index);
	const struct slot_detail *detail = slab_detail(slab, index);

	return (struct block_history){ block.address,
				       block.size,
				       block.site,
				       detail->freed,
				       .function = detail->function,
				       .is_live = block.state & BLOCK_LIVE };
}

size_t redzone_alignment(const struct slab *slab, size_t index)
{
	return (1UL << slab_detail(slab, index)->alignment) / 2;
}

ALWAYS_INLINE struct range canary_after(const struct slab *slab, size_t index)
{
	struct block block = slab_block(slab, index);

	return (struct range){ block.address + block.size, block.address + slab_room(slab) - REDZONE_BEFORE };
}

struct range redzone_canary_after(const struct slab *slab, size_t index)
{
	return canary_after(slab, index);
}

ALWAYS_INLINE struct range canary_before(const struct slab *slab, size_t index)
{
	uintptr_t start = slab_start(slab) + index * slab->stride;

	return (struct range){ start - REDZONE_BEFORE, start };
}

/* A small block is filled to the end of its canary, and so in whole words. */
ALWAYS_INLINE struct range filled_part(const struct slab *slab, size_t index)
{
	uintptr_t start = canary_before(slab, index).end;

	return (struct range){ start, start + smaller(slab_room(slab), REDZONE_MOST_FILLED) - REDZONE_BEFORE };
}

static NOINLINE void note_damage(struct slab *slab, size_t index)
{
	lock_acquire();
	struct damage *found = damage.count < MOST_DAMAGE ? VECTOR_PUSH(&damage, struct damage) : NULL;

	if (found)
		*found =
			(struct damage){ redzone_history(slab, index), pattern_first_change(filled_part(slab, index)) };
	lock_release();
	pattern_fill(filled_part(slab, index));
}

ALWAYS_INLINE void check_filled(struct slab *slab, size_t index)
{
	if (slab_detail(slab, index)->freed && unlikely(!pattern_is_intact(filled_part(slab, index))))
		note_damage(slab, index);
}

void redzone_check_freed(struct slab *slab)
{
	for (size_t index = 0; index < slab->slots; index++) {
		check_filled(slab, index);
		slab_detail(slab, index)->freed = 0;
	}
}

void redzone_reuse(struct slab *slab, size_t index)
{
	check_filled(slab, index);
	slab_detail(slab, index)->freed = 0;
	clear_slots_at((char *)canary_before(slab, index).end, 1, slab->stride - REDZONE_BEFORE);
}

void redzone_arm(struct slab *slab, size_t index, const struct request *request)
{
	struct slot_detail *detail = slab_detail(slab, index);

	detail->function = request->function;
	detail->alignment = request->alignment ? (unsigned)__builtin_ctzl(request->alignment) + 1 : 0;
	pattern_fill(canary_before(slab, index));
	pattern_fill(canary_after(slab, index));
}

uintptr_t redzone_check_canaries(struct slab *slab, size_t index)
{
	struct range before = canary_before(slab, index), after = canary_after(slab, index);

	return likely(pattern_is_intact(before) && pattern_is_intact(after)) ? 0 : pattern_check_around(before, after);
}

void redzone_fill(struct slab *slab, size_t index, context_id freed)
{
	pattern_fill(filled_part(slab, index));
	/* A fork by another thread must not find the block marked, but not yet filled. */
	atomic_thread_fence(memory_order_release);
	slab_detail(slab, index)->freed = larger(freed, UNTRACKED_SITE);
}

struct inspection {
	context_id first_site;
	void (*report)(const struct block_history *block, uintptr_t overwritten);
	struct slab *slab;
	size_t index;
};

static void inspect_slots(void *data)
{
	struct inspection *inspection = data;
	struct slab *slab = inspection->slab;

	while (inspection->index < slab->slots) {
		size_t index = inspection->index++;
		struct block_history block = redzone_history(slab, index);
		uintptr_t overwritten = 0;

		if (block.is_live && block.allocated >= inspection->first_site)
			overwritten = redzone_check_canaries(slab, index);
		else if (block.freed >= inspection->first_site)
			check_filled(slab, index);
		if (overwritten)
			inspection->report(&block, overwritten);
	}
}

/* The program may have protected a block's pages itself. */
static void inspect_slab(struct slab *slab, void *data)
{
	struct inspection *inspection = data;

	inspection->slab = slab;
	for (inspection->index = 0; slab->has_redzones && fault_try(inspect_slots, inspection);)
		;
}

void redzone_check_all(context_id first_site, void (*report)(const struct block_history *block, uintptr_t overwritten))
{
	ASSERT_WORLD_STOPPED();
	slab_each(inspect_slab, &(struct inspection){ first_site, report });
	VECTOR_EACH (struct damage, found, &damage)
		report(&found->block, found->overwritten);
	vector_free(&damage);
}

void redzone_each_site(void (*visit)(context_id site, void *data), void *data)
{
	VECTOR_EACH (struct damage, found, &damage) {
		visit(found->block.allocated, data);
		visit(found->block.freed, data);
	}
}

void redzone_restart_in_child(void)
{
	vector_free(&damage);
}
