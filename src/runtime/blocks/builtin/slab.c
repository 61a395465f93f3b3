#include "runtime/blocks/builtin/slab.h"

#include "runtime/base/assertions.h"
#include "runtime/os/system.h"

#include <string.h>
#include <sys/mman.h>

enum { GROUP_SIZE = 64 << 10, GROUP_MARKS = GROUP_SIZE / sizeof(slot_cell), GROUPS_AT_ONCE = 15 };
enum { RECORD_STEP = 128, GROUP_WORDS = 3 };
enum { LARGEST_RECORD = sizeof(struct slab) + SLAB_SLOTS * (sizeof(slot_cell) + sizeof(struct slot_detail)) };

_Static_assert(sizeof(struct slab) == 256, "a record's header takes four cache lines");
_Static_assert(BLOCK_FUNCTIONS <= 32 && SITE_LIMIT <= 1 << 22, "a slot's detail must have room for these");

/* Records of one size. It keeps that size for good, so that a stale entry of the page map still leads to a record. */
struct record_group {
	char *records;
	uint8_t *marks; /* a byte for each cell; touched only by a check */
	struct record_group *next, *next_with_room;
	uint32_t record_size, used;
	bool is_resident;
	uint64_t in_use[GROUP_WORDS];
};

/* What is mapped at a time. */
struct group_batch {
	char records[GROUPS_AT_ONCE][GROUP_SIZE];
	uint8_t marks[GROUPS_AT_ONCE][GROUP_MARKS];
	struct record_group groups[GROUPS_AT_ONCE];
};

uint16_t slab_generation;

/* Guarded by the lock. The groups are listed oldest first. */
static struct record_group *groups, **groups_end = &groups, *with_room[LARGEST_RECORD / RECORD_STEP + 1];

static struct record_group *add_group(size_t record_size)
{
	static struct group_batch *batch;
	static size_t left;

	if (!left && !(batch = page_map_new_memory(sizeof *batch))) {
		runs_unmap_free();
		if (!(batch = page_map_new_memory(sizeof *batch)))
			return NULL;
	}
	left = left ? left : GROUPS_AT_ONCE;
	size_t index = GROUPS_AT_ONCE - left--;
	struct record_group *group = &batch->groups[index];

	*group = (struct record_group){ batch->records[index], batch->marks[index], .record_size = record_size };
	*groups_end = group;
	groups_end = &group->next;
	return group;
}

static bool is_full(const struct record_group *group)
{
	return (group->used + 1) * group->record_size > GROUP_SIZE;
}

static struct slab *take_record(size_t size)
{
	struct record_group **first = &with_room[size / RECORD_STEP], *group = *first ? *first : add_group(size);
	size_t word = 0;

	if (!group)
		return NULL;
	while (!~group->in_use[word])
		word++;
	size_t index = 64 * word + (size_t)__builtin_ctzl(~group->in_use[word]);
	struct slab *slab = (struct slab *)(group->records + index * size);

	group->in_use[word] |= 1UL << index % 64;
	group->used++;
	group->is_resident = true;
	*first = is_full(group) ? group->next_with_room : group;
	memset(slab, 0, size);
	slab->group = group;
	slab->marks = group->marks + ((char *)slab->cells - group->records) / sizeof(slot_cell);
	return slab;
}

static void give_record(struct slab *slab)
{
	struct record_group *group = slab->group, **first = &with_room[group->record_size / RECORD_STEP];
	size_t index = (size_t)((char *)slab - group->records) / group->record_size;

	if (is_full(group)) {
		group->next_with_room = *first;
		*first = group;
	}
	group->in_use[index / 64] &= ~(1UL << index % 64);
	group->used--;
}

static void discard_unused_records(void)
{
	for (struct record_group *group = groups; group; group = group->next) {
		if (!group->used && group->is_resident) {
			memory_discard(group->records, GROUP_SIZE);
			group->is_resident = false;
		}
	}
}

struct slab *slab_create_record(const struct slab_shape *shape)
{
	ASSERT_LOCKED();
	size_t per_slot = sizeof(slot_cell) + (shape->has_details ? sizeof(struct slot_detail) : 0);
	struct slab *slab = take_record(align_up(sizeof *slab + align_up(shape->slots, 2) * per_slot, RECORD_STEP));

	if (!slab)
		return NULL;
	slab->is_large = !shape->stride;
	slab->stride = slab->is_large ? 1 : (uint32_t)shape->stride;
	slab->reciprocal = slab->is_large ? 0 : (uint32_t)(((1UL << RECIPROCAL_SHIFT) - 1) / shape->stride + 1);
	slab->span = slab->stride * shape->slots;
	slab->slots = (uint16_t)shape->slots;
	slab->class = (uint16_t)shape->class;
	slab->arena = (uint8_t)shape->arena;
	slab->has_details = shape->has_details;
	slab->has_redzones = shape->has_redzones;
	return slab;
}

void slab_place(struct slab *slab, struct range pages, size_t lead)
{
	slab->pages = pages;
	slab->negated_start = -(pages.start + lead);
	STORE_RELEASE(&slab->is_in_use, true);
	page_map_enter(pages, slab_start(slab) + slab->span, slab);
}

struct slab *slab_create(const struct slab_shape *shape)
{
	struct slab *slab = slab_create_record(shape);
	enum arena arena = shape->arena;
	uintptr_t start = slab ? runs_take(&arena, shape->size, shape->alignment) : 0;

	if (start) {
		slab->arena = (uint8_t)arena;
		slab_place(slab, (struct range){ start, start + shape->size }, shape->lead);
	} else if (slab) {
		give_record(slab);
	}
	return start ? slab : NULL;
}

void slab_shorten(struct slab *slab, uintptr_t end)
{
	struct range rest = { end, slab->pages.end };

	slab->pages.end = end;
	if (runs_give(slab->arena, rest))
		discard_unused_records();
}

void slab_grow(struct slab *slab, uintptr_t end)
{
	page_map_enter((struct range){ slab->pages.end, end }, 0, slab);
	slab->pages.end = end;
}

void slab_retire(struct slab *slab)
{
	ASSERT_LOCKED();
	STORE_RELAXED(&slab->is_in_use, false);
	STORE_RELAXED(&slab->owner, NULL);
	slab_shorten(slab, slab->pages.start);
	give_record(slab);
}

size_t slab_purge(struct slab *slab)
{
	size_t bytes = 0, from = 0;

	if (slab->is_purged || slab->is_current || slab->has_redzones || slab->ready_count < slab->slots / 2)
		return 0;
	slab->is_purged = true;
	for (size_t index = 0; index <= slab->slots; index++) {
		if (index < slab->slots && slab->ready[index / 64] >> index % 64 & 1)
			continue;
		uintptr_t start = align_up(slab_start(slab) + from * slab->stride, system_page_size);
		uintptr_t end =
			align_down(index < slab->slots ? slab_start(slab) + index * slab->stride : slab->pages.end,
				   system_page_size);

		if (start < end && SYSCALL(SYS_madvise, start, end - start, MADV_DONTNEED) == 0)
			bytes += end - start;
		from = index + 1;
	}
	return bytes;
}

bool slab_trim(void)
{
	discard_unused_records();
	return runs_trim();
}

void slab_each(void (*visit)(struct slab *slab, void *data), void *data)
{
	for (const struct record_group *group = groups; group; group = group->next) {
		for (size_t word = 0; word < GROUP_WORDS; word++) {
			for (uint64_t bits = group->in_use[word]; bits; bits &= bits - 1) {
				struct slab *slab =
					(struct slab *)(group->records + (64 * word + (size_t)__builtin_ctzl(bits)) *
										 group->record_size);

				/* A frozen heap may have one that was never finished. */
				if (LOAD_RELAXED(&slab->is_in_use))
					visit(slab, data);
			}
		}
	}
}

void slab_each_record(void (*visit)(struct slab *slab, void *data), void *data)
{
	for (const struct record_group *group = groups; group; group = group->next)
		for (size_t at = 0; group->is_resident && at + group->record_size <= GROUP_SIZE;
		     at += group->record_size)
			visit((struct slab *)(group->records + at), data);
}

void slab_clear_marks(void)
{
	for (const struct record_group *group = groups; group; group = group->next)
		memory_discard(group->marks, GROUP_MARKS);
}
