#include "runtime/attach/bindings.h"

#include "runtime/blocks/allocator.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <linux/futex.h>
#include <sys/mman.h>

/* Of a module's zero-initialised data, which can be vast, only the start is searched. */
enum { MAX_BINDINGS = 320, SEARCHED_ZERO_DATA = 1 << 20 };

enum direction { TO_ORIGINAL, TO_WRAPPER };

static struct binding {
	const struct link_map *library;
	const char *name;
	const Elf64_Sym *symbol;
	void *addresses[2]; /* by enum direction */
	void *seen;         /* what the runtime's own lookups find */
} bindings[MAX_BINDINGS] BULKY;
static size_t binding_count;
static bool is_incomplete;

static struct binding *find(const Elf64_Sym *symbol)
{
	for (struct binding *binding = bindings; binding < bindings + binding_count; binding++)
		if (binding->symbol == symbol)
			return binding;
	return NULL;
}

static void *seen_address(const Elf64_Sym *symbol)
{
	const struct binding *binding = find(symbol);

	return binding ? binding->seen : NULL;
}

static struct binding *add(const struct link_map *library, const char *name, void *wrapper)
{
	const Elf64_Sym *symbol = library ? symbols_entry(library, name) : NULL;
	struct binding *binding = symbol ? find(symbol) : NULL;

	is_incomplete |= symbol && !binding && binding_count == MAX_BINDINGS;
	if (symbol && !binding && !is_incomplete) {
		void *original = symbols_in(library, name).address;

		binding = &bindings[binding_count++];
		*binding = (struct binding){ library, name, symbol, { original }, original };
	}
	if (binding)
		binding->addresses[TO_WRAPPER] = wrapper;
	return binding;
}

static void collect(const struct link_map *library, const struct redirection *list, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct binding *binding = add(library, list[i].name, list[i].target);

		if (binding)
			binding->seen = list[i].target;
	}
}

void bindings_start(void)
{
	symbols_override = seen_address;
	redirect_collector = collect;
}

void *bindings_add(const struct link_map *library, const char *name, void *wrapper)
{
	const struct binding *binding = add(library, name, wrapper);

	return binding ? binding->seen : NULL;
}

static bool change_symbols(const struct link_map *library, enum direction direction)
{
	struct redirection list[MAX_BINDINGS];
	size_t count = 0;

	for (const struct binding *binding = bindings; binding < bindings + binding_count; binding++)
		if (binding->library == library)
			list[count++] = (struct redirection){ binding->name, binding->addresses[direction] };
	return !count || redirect_lookups_now(library, list, count);
}

struct search {
	enum direction direction;
	struct range span; /* of the addresses that are to be replaced */
	bool has_failed;
};

static uintptr_t replacement_for(uintptr_t address, enum direction direction)
{
	for (const struct binding *binding = bindings; binding < bindings + binding_count; binding++)
		if ((uintptr_t)binding->addresses[!direction] == address)
			return (uintptr_t)binding->addresses[direction];
	return 0;
}

/* The kernel adds 0 to the word, atomically, and fails where the program would fault. */
static bool can_write(const void *word)
{
	uint32_t nobody = 0;

	return SYSCALL(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
		       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

/* A page that the program itself has protected is left alone. */
static void replace_in_page(struct search *search, struct range words, bool is_relro)
{
	uintptr_t page = align_down(words.start, system_page_size);
	bool is_writable = false, was_opened = false;

	for (_Atomic uintptr_t *word = (void *)words.start; (uintptr_t)(word + 1) <= words.end; word++) {
		uintptr_t former = LOAD_RELAXED(word);
		uintptr_t target = range_holds(search->span, former) ? replacement_for(former, search->direction) : 0;

		if (!target)
			continue;
		if (!is_writable && !(is_writable = can_write(word)) && is_relro) {
			is_writable = was_opened =
				SYSCALL(SYS_mprotect, page, system_page_size, PROT_READ | PROT_WRITE) == 0;
			search->has_failed |= !was_opened;
		}
		if (!is_writable)
			return;
		atomic_compare_exchange_strong(word, &former, target);
	}
	if (was_opened)
		SYSCALL(SYS_mprotect, page, system_page_size, PROT_READ);
}

/* An allocator keeps the real functions, as the runtime does. */
static bool is_left_alone(const struct dl_phdr_info *module)
{
	return module->dlpi_addr == symbols_self()->l_addr ||
	       (allocator_object() != symbols_libc() && module->dlpi_addr == allocator_object()->l_addr);
}

static int replace_in_module(struct dl_phdr_info *module, size_t size, void *search)
{
	const Elf64_Phdr *end = module->dlpi_phdr + module->dlpi_phnum;
	struct range relro = { 0 };

	(void)size;
	for (const Elf64_Phdr *segment = module->dlpi_phdr; segment < end; segment++)
		if (segment->p_type == PT_GNU_RELRO)
			relro = (struct range){ align_down(module->dlpi_addr + segment->p_vaddr, system_page_size),
						align_down(module->dlpi_addr + segment->p_vaddr + segment->p_memsz,
							   system_page_size) };
	for (const Elf64_Phdr *segment = module->dlpi_phdr; segment < end && !is_left_alone(module); segment++) {
		uintptr_t start = module->dlpi_addr + segment->p_vaddr;
		uintptr_t last = start + smaller(segment->p_memsz, segment->p_filesz + SEARCHED_ZERO_DATA);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		uintptr_t page = align_down(start, system_page_size);
		bool is_readable = SYSCALL(SYS_madvise, page, last - page, MADV_POPULATE_READ) == 0;

		for (uintptr_t at = align_up(start, sizeof at), next; at < last; at = next) {
			next = align_up(at + 1, system_page_size);
			if (is_readable || system_can_read(at))
				replace_in_page(search, (struct range){ at, smaller(next, last) },
						range_holds(relro, at));
		}
	}
	return 0;
}

/* The symbols come first, so that a reference which is bound meanwhile gets the new address. */
static bool change(enum direction direction)
{
	struct search search = { direction, { UINTPTR_MAX, 0 } };

	for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next)
		search.has_failed |= !change_symbols(library, direction);
	for (const struct binding *binding = bindings; binding < bindings + binding_count; binding++) {
		uintptr_t address = (uintptr_t)binding->addresses[!direction];

		search.span =
			(struct range){ smaller(search.span.start, address), larger(search.span.end, address + 1) };
	}
	dl_iterate_phdr(replace_in_module, &search);
	return !search.has_failed;
}

bool bindings_apply(void)
{
	return !is_incomplete && change(TO_WRAPPER);
}

void bindings_undo(void)
{
	change(TO_ORIGINAL);
}
