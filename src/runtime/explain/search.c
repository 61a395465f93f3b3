#include "runtime/explain/search.h"

#include "runtime/blocks/allocator.h"
#include "runtime/explain/serials.h"
#include "runtime/os/fault.h"
#include "runtime/os/glibc.h"
#include "runtime/os/pages.h"
#include "runtime/os/system.h"
#include "runtime/resources/mappings.h"
#include "runtime/unwind/modules.h"

/* Costs in words: of finding a block, and of the system calls around a search. */
enum { WORD = sizeof(uintptr_t), COST_OF_BLOCK = 64, COST_OF_SEARCH = 4096, SMALL_RANGE = 64 << 10 };

struct search {
	holder_visitor *visit;
	void *data;
	struct holder place; /* what the words of the present range have in common */
	uintptr_t origin;    /* of their offsets */
	struct range left;
	struct range whole;
};

static void read_words(void *data)
{
	struct search *search = data;
	const struct range range = search->left;

	subjects_spend((range.end - range.start) / WORD);
	for (uintptr_t at = range.start; at + WORD <= range.end; at += WORD) {
		uintptr_t word = *(const any_word *)at;
		struct subject *subject = subjects_at(word);

		if (likely(!subject) || range_holds(subject->block, at) || range_holds(allocator_state_in_libc(), at))
			continue;
		struct holder holder = search->place;

		holder.subject = subject;
		holder.address = at;
		holder.value = word;
		holder.facts.offset = (int64_t)(at - search->origin);
		holder.facts.depth = word - subject->block.start;
		search->visit(&holder, search->data);
	}
}

static void read_readable(struct range range, void *data)
{
	struct search *search = data;

	search->left = range;
	for (uintptr_t fault; search->left.start < range.end && (fault = fault_try(read_words, search));)
		search->left.start =
			align_down(range_holds(search->left, fault) ? fault : search->left.start, system_page_size) +
			system_page_size;
}

static void read_range(struct search *search, struct range range)
{
	range.start = search->place.start ? range.start : align_up(range.start, WORD);
	if (range.end - range.start < SMALL_RANGE)
		read_readable(range, search);
	else
		pages_each_touched(range, read_readable, search);
}

static struct range describe_block(struct search *search, const struct block *block)
{
	search->place =
		(struct holder){ .start = block->address, .facts = { HOLDER_BLOCK, block->site, .size = block->size } };
	search->origin = block->address;
	return (struct range){ block->address, block->address + block->size };
}

static void read_block(const struct block *block, void *search)
{
	subjects_spend(COST_OF_BLOCK);
	read_range(search, describe_block(search, block));
}

static void read_mapping(struct search *search, struct range range)
{
	search->place = (struct holder){ .may_vanish = true, .facts.kind = HOLDER_MAPPING };
	search->origin = range.start;
	read_range(search, range);
}

/* The loader allocates the link map of a library that can be unloaded, and of no other. */
static void read_module(struct search *search, const struct module *module)
{
	const struct allocator_library *library = allocator_library_of(module->object);
	struct block link_map;

	if (module->facts.flags & MODULE_LEAKTRACE || (library && library->is_only_allocator))
		return;
	search->place = (struct holder){ .may_vanish = blocks_find((uintptr_t)module->object, &link_map),
					 .facts = { HOLDER_GLOBAL, module->facts.id } };
	search->origin = module->facts.bias;
	for (const Elf64_Phdr *segment = module->segments; segment < module->segments + module->segment_count;
	     segment++) {
		uintptr_t start = module->facts.bias + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
			read_range(search, (struct range){ start, start + segment->p_memsz });
	}
}

static void read_modules(void *search)
{
	for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
		const struct module *module = modules_at((uintptr_t)object->l_ld);

		if (module)
			read_module(search, module);
	}
}

static void read_thread(uintptr_t descriptor, void *data)
{
	struct search *search = data;

	search->place = (struct holder){ .may_vanish = true, .facts.kind = HOLDER_THREAD };
	search->origin = descriptor;
	read_range(search, glibc_tls_of(descriptor));
}

static void read_threads(void *search)
{
	glibc_each_thread(read_thread, search);
}

static void read_everything(struct search *search)
{
	serials_each(read_block, search);
	fault_try(read_modules, search);
	fault_try(read_threads, search);
	VECTOR_EACH (struct range, range, &mappings.ranges)
		read_mapping(search, *range);
}

static void read_whole(struct search *search)
{
	read_range(search, search->whole);
}

static void read_whole_mapping(struct search *search)
{
	read_mapping(search, search->whole);
}

static void catching_faults(void (*read)(struct search *search), struct search *search)
{
	subjects_spend(COST_OF_SEARCH);
	if (!fault_catching_begin())
		return;
	pages_begin();
	read(search);
	pages_end();
	fault_catching_end();
}

void search_everywhere(holder_visitor *visit, void *data)
{
	catching_faults(read_everything, &(struct search){ visit, data });
}

/* The program can have protected only whole pages. */
void search_block(const struct block *block, holder_visitor *visit, void *data)
{
	struct search search = { visit, data };

	search.left = search.whole = describe_block(&search, block);
	if (block->size < system_page_size)
		read_words(&search);
	else
		catching_faults(read_whole, &search);
}

void search_mapping(struct range range, holder_visitor *visit, void *data)
{
	catching_faults(read_whole_mapping, &(struct search){ visit, data, .whole = range });
}
