#include "runtime/os/old_loader.h"

#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

enum { MIN_LINK_MAP_SIZE = 1024, MAX_SLEEPS = 200, SLEEP_TIME = MILLISECOND / 2 };

/* Three private members of a link map. They follow one another, at an offset that varies. */
struct segment_table {
	const Elf64_Phdr *segments;
	uintptr_t entry;
	Elf64_Half count;
};

extern const Elf64_Ehdr __ehdr_start INTERNAL;

/* Written at start-up. */
static size_t table_offset;
static const struct link_map *(*find_link_map)(uintptr_t address);
static void (*loaders_free)(void *block);
static struct definition loader_state;

/* Sequentially consistent: a search counts itself and then reads the list; dlclose changes it and then reads this. */
static _Atomic int searches;

static const struct segment_table *segments_of(const struct link_map *object)
{
	return (const struct segment_table *)((const char *)object + table_offset);
}

/*
 * The loader's search expects its lock to be held, which an allocation cannot wait for. So instead a link map is not
 * freed while a search may be reading it. The wait has an end, because a searching thread may be stopped or gone.
 */
static NOINLINE void wait_for_searches(void)
{
	atomic_thread_fence(memory_order_seq_cst);
	for (int sleeps = 0; atomic_load(&searches) > 0 && sleeps < MAX_SLEEPS; sleeps++)
		system_sleep(SLEEP_TIME);
}

/* It ends in a tail call, so the loader remains the caller. */
static void free_after_searches(void *block)
{
	wait_for_searches();
	loaders_free(block);
}

/* The loader calls free through a pointer among its own data. */
static void delay_frees(const struct link_map *loader)
{
	const struct segment_table *table = segments_of(loader);

	loaders_free = symbols_first("free").address;
	for (const Elf64_Phdr *segment = table->segments; segment < table->segments + table->count; segment++) {
		uintptr_t start = loader->l_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		for (uintptr_t at = align_up(start, 8); at + 8 <= start + segment->p_memsz; at += 8)
			if (*(const any_word *)at == (uintptr_t)loaders_free)
				redirect_word(loader, at, free_after_searches);
	}
}

bool old_loader_start(void)
{
	const Elf64_Phdr *own_segments = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
	struct definition search = symbols_first("_dl_find_dso_for_object");

	if (find_link_map)
		return true;
	for (table_offset = 0; search.address && table_offset < MIN_LINK_MAP_SIZE; table_offset += 8) {
		const struct segment_table *table = segments_of(symbols_self());

		if (table->segments == own_segments && table->count == __ehdr_start.e_phnum) {
			loader_state = symbols_in(search.object, "_rtld_global");
			delay_frees(search.object);
			find_link_map = search.address;
			return true;
		}
	}
	return false;
}

void old_loader_restart_in_child(void)
{
	if (atomic_load(&searches))
		atomic_store(&searches, 0);
}

static struct loaded_object describe(const struct link_map *object)
{
	const struct segment_table *table = segments_of(object);
	struct loaded_object found = { object, { UINTPTR_MAX, 0 } };

	/* dlclose unmaps an object before it takes it off the list. */
	if (symbols_loader_state()->r_state == RT_DELETE && !system_can_read((uintptr_t)table->segments))
		return (struct loaded_object){ 0 };
	for (const Elf64_Phdr *segment = table->segments; segment < table->segments + table->count; segment++) {
		uintptr_t start = object->l_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD)
			found.image = (struct range){ smaller(found.image.start, align_down(start, system_page_size)),
						      larger(found.image.end, start + segment->p_memsz) };
		else if (segment->p_type == PT_GNU_EH_FRAME)
			found.frame_index = (const void *)start;
	}
	return found;
}

struct loaded_object old_loader_find(uintptr_t address)
{
	if (!find_link_map)
		return (struct loaded_object){ 0 };
	atomic_fetch_add(&searches, 1);
	const struct link_map *object = find_link_map(address);
	struct loaded_object found = object ? describe(object) : (struct loaded_object){ 0 };

	atomic_fetch_sub(&searches, 1);
	return found;
}

/*
 * The loader's state begins with the array of namespaces. Each starts with its first object and ends with a struct
 * r_debug, which is filled in once the namespace is used, except in the program's own. So the first such one ends the
 * second namespace.
 */
const struct link_map *old_loader_namespace(size_t number)
{
	const char *state = loader_state.address;

	for (size_t end = sizeof(struct r_debug); end <= loader_state.size / LOADER_NAMESPACES * 2; end += 8) {
		const struct r_debug *debug = (const struct r_debug *)(state + end) - 1;

		if (debug->r_version == 1 && debug->r_brk == _r_debug.r_brk)
			return *(const struct link_map *const *)(state + number * (end / 2));
	}
	return NULL;
}
