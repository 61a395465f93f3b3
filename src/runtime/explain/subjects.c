#include "runtime/explain/subjects.h"

#include "common/run_protocol.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/os/system.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum { MOST_SUBJECTS = 2048, MOST_UNNAMED_OF_KEY = 64 };
enum { FIRST_BUDGET = 1 << 28, BUDGET_PER_CALL = 256 };

uint64_t subjects_calls;
struct vector subjects;

static struct vector plan;
static struct map planned; /* by the hash of a name: the position in the plan, plus 1 */
static struct map followed_by_key;
static struct subject *unused;
static uint64_t spent;

static uint64_t hash_name(struct block_name name)
{
	return hash_word(name.key + hash_word(name.serial)) | 1;
}

bool subjects_read_plan(void)
{
	static char path[PATH_MAX] BULKY;
	struct text text = TEXT_OVER(path);

	text_format(&text, "%s/" RUN_PLAN, process.run_directory);
	int file = system_open(path, O_RDONLY, 0);
	struct plan_entry entry, *kept;

	while (file >= 0 && SYSCALL(SYS_read, file, &entry, sizeof entry) == sizeof entry &&
	       (kept = VECTOR_PUSH(&plan, struct plan_entry))) {
		*kept = entry;
		map_put(&planned, hash_name(entry.name), plan.count);
	}
	if (file >= 0)
		system_close(file);
	return plan.count;
}

static const struct plan_entry *find_in_plan(struct block_name name)
{
	uint64_t position = map_get(&planned, hash_name(name));

	return position ? (const struct plan_entry *)plan.items + position - 1 : NULL;
}

struct subject *subjects_choose(const struct block *block, struct block_name name)
{
	const struct plan_entry *entry = find_in_plan(name);

	if (!entry && subjects_can_afford(URGENCY_SPARE) && map_get(&followed_by_key, name.key) < MOST_UNNAMED_OF_KEY)
		entry = find_in_plan((struct block_name){ name.key, ANY_SERIAL });
	if (!entry || subjects.count >= MOST_SUBJECTS)
		return NULL;
	struct subject *subject = unused ? unused : memory_keep(sizeof *subject);

	if (!subject)
		return NULL;
	unused = subject->next_unused;
	*subject = (struct subject){
		.block = { block->address, block->address + larger(block->size, 1) },
		.window = { subjects_calls + entry->window.first, subjects_calls + entry->window.end },
		.planned_activation = entry->activation,
		.born = subjects_calls,
		.changed = subjects_calls,
		.history = { .name = name, .site = block->site },
	};
	map_put(&followed_by_key, name.key, map_get(&followed_by_key, name.key) + 1);
	return subject;
}

/* That of the first subject that ends after an address. */
static size_t position_of(uintptr_t address)
{
	struct subject *const *list = subjects.items;
	size_t low = 0, high = subjects.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (list[middle]->block.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void subjects_list(struct subject *subject)
{
	size_t position = position_of(subject->block.start);

	if (!VECTOR_PUSH(&subjects, struct subject *))
		return;
	struct subject **list = subjects.items;

	for (size_t i = subjects.count - 1; i > position; i--)
		list[i] = list[i - 1];
	list[position] = subject;
}

void subjects_unlist(const struct subject *subject)
{
	struct subject **list = subjects.items;

	subjects.count--;
	for (size_t i = position_of(subject->block.start); i < subjects.count; i++)
		list[i] = list[i + 1];
}

void subjects_discard(struct subject *subject)
{
	uint64_t key = subject->history.name.key;

	map_put(&followed_by_key, key, map_get(&followed_by_key, key) - 1);
	subject->step_log.thread = NULL;
	subject->next_unused = unused;
	unused = subject;
}

struct subject *subjects_at(uintptr_t word)
{
	struct subject *const *list = subjects.items;

	if (!subjects.count || word < list[0]->block.start || word >= list[subjects.count - 1]->block.end)
		return NULL;
	struct subject *subject = list[position_of(word)];

	return word >= subject->block.start ? subject : NULL;
}

bool subjects_can_afford(enum urgency urgency)
{
	return spent * urgency < FIRST_BUDGET + BUDGET_PER_CALL * subjects_calls;
}

void subjects_spend(uint64_t words)
{
	spent += words;
}
