#include "runtime/resources/descriptors.h"

#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/os/open_files.h"

#include <limits.h>

enum { PAGE_RECORDS = 1 << 14, PAGES = INT_MAX / PAGE_RECORDS + 1 };

_Static_assert(SITE_LIMIT <= 1 << 24 && sizeof(struct descriptor_state) == 8, "two sites must fit into a state");

/* Only the thread that has just been given the number writes `scope` and `checkpoint`. */
struct record {
	_Atomic uint64_t state;
	uint32_t scope;
	uint64_t checkpoint;
};

union state_word {
	struct descriptor_state state;
	uint64_t word;
};

static struct record *_Atomic *pages; /* NULL unless descriptors are tracked */
static _Atomic int highest;

static struct record *find(int descriptor)
{
	struct record *page = pages && descriptor >= 0 ? LOAD_ACQUIRE(&pages[descriptor / PAGE_RECORDS]) : NULL;

	return page ? &page[descriptor % PAGE_RECORDS] : NULL;
}

static struct record *find_or_add(int descriptor)
{
	if (unlikely(!find(descriptor)) && pages && descriptor >= 0) {
		struct record *page = memory_map(PAGE_RECORDS * sizeof *page), *none = NULL;

		if (!atomic_compare_exchange_strong(&pages[descriptor / PAGE_RECORDS], &none, page))
			memory_unmap(page, PAGE_RECORDS * sizeof *page);
	}
	for (int known = LOAD_RELAXED(&highest); known < descriptor;)
		if (atomic_compare_exchange_weak(&highest, &known, descriptor))
			break;
	return find(descriptor);
}

static uint64_t word_of(struct descriptor_state state)
{
	return (union state_word){ state }.word;
}

struct descriptor_state descriptors_state(int descriptor)
{
	struct record *record = find(descriptor);

	return (union state_word){ .word = record ? LOAD_ACQUIRE(&record->state) : 0 }.state;
}

struct origin descriptors_origin(int descriptor)
{
	struct descriptor_state state = descriptors_state(descriptor);
	const struct record *record = find(descriptor);

	return record && state.is_open ? (struct origin){ state.opened, record->scope, record->checkpoint }
				       : (struct origin){ 0 };
}

int descriptors_highest(void)
{
	return LOAD_RELAXED(&highest);
}

void descriptors_note_open(int descriptor, struct origin origin, bool is_replacement)
{
	struct record *record = find_or_add(descriptor);
	struct descriptor_state former = descriptors_state(descriptor);

	if (!record)
		return;
	record->scope = origin.scope;
	record->checkpoint = origin.checkpoint;
	STORE_RELEASE(&record->state, word_of((struct descriptor_state){
					      .opened = origin.site,
					      .is_open = true,
					      .was_open = true,
					      .is_in_stream = is_replacement && former.is_open && former.is_in_stream,
					      .serial = former.serial + 1U }));
}

void descriptors_note_stream(int descriptor, bool is_listing)
{
	if (!descriptors_state(descriptor).is_open)
		descriptors_note_open(descriptor, (struct origin){ 0 }, false);
	struct descriptor_state state = descriptors_state(descriptor);
	struct record *record = find(descriptor);

	state.is_in_stream = true;
	state.is_listing = is_listing;
	if (record)
		STORE_RELEASE(&record->state, word_of(state));
}

void descriptors_note_close(int descriptor, struct descriptor_state before, context_id site)
{
	struct record *record = find_or_add(descriptor);
	uint64_t expected = word_of(before);
	struct descriptor_state after = { .opened = before.is_open ? before.opened : 0,
					  .closed = site,
					  .was_open = true,
					  .is_listing = before.is_open && before.is_listing,
					  .serial = before.serial };

	if (record)
		atomic_compare_exchange_strong(&record->state, &expected, word_of(after));
}

/* One with a site keeps it, for the report of a double close. After a fork, that site is not the child's own. */
static void inherit(int descriptor, void *unused)
{
	(void)unused;
	if (!descriptors_origin(descriptor).site)
		descriptors_note_open(descriptor, (struct origin){ UNTRACKED_SITE }, true);
}

void descriptors_restart_in_child(void)
{
	if (pages && !open_files_each(highest, inherit, NULL) && options_tracked(&settings) & FINDING_DESCRIPTORS)
		process_give_up("its seccomp filter forbids listing its descriptors; allow fcntl");
}

void descriptors_start(void)
{
	if (options_followed(&settings) & FINDING_DESCRIPTORS)
		pages = memory_map(PAGES * sizeof *pages);
	descriptors_restart_in_child();
}

void descriptors_forget_all(void)
{
	for (int page = 0; pages && page <= highest / PAGE_RECORDS; page++)
		if (pages[page])
			memory_discard(pages[page], PAGE_RECORDS * sizeof(struct record));
	highest = 0;
}
