#include "runtime/unwind/debug_frame.h"

#include "runtime/base/map.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/os/elf_file.h"
#include "runtime/unwind/dwarf.h"

#include <string.h>

/* The index lists each entry under every stretch of code that it covers a part of. */
enum { STRETCH_SHIFT = 10, SECTION_LIMIT = 256 << 20 };

/* How a description entry starts: DWARF 5, section 6.4.1. A common entry has UINT32_MAX in place of `common`. */
struct description {
	uint32_t length; /* of what follows this field */
	uint32_t common;
	uint64_t start, size;
} __attribute__((packed, may_alias));

struct listing {
	uint32_t offset;
	uint32_t next; /* a position in `listings` plus 1, or 0 */
};

/* Never changed once it is in the list. */
struct section {
	const struct module *module;
	uint8_t *bytes;
	size_t size;
	struct map first_listings; /* by stretch, plus 1 */
	struct vector listings;
	const struct section *next;
};

static const struct section *_Atomic sections; /* published with release */

/* The size of the entry at an offset, or 0 if it does not fit. */
static size_t entry_size(const struct section *section, size_t offset)
{
	struct reader reader = { section->bytes + smaller(offset, section->size), section->bytes + section->size };
	uint64_t length = dwarf_fixed(&reader, sizeof(uint32_t));

	return !reader.failed && length <= (size_t)(reader.end - reader.at) ? sizeof(uint32_t) + length : 0;
}

static void list_entry(struct section *section, uint32_t offset)
{
	const struct description *entry = (const void *)(section->bytes + offset);
	struct range code = { section->module->facts.start, section->module->facts.end };
	uintptr_t start = section->module->facts.bias + entry->start;

	/* The linker leaves the entries of functions that it has dropped, with an address of 0. */
	if (!entry_size(section, entry->common) || !entry->start || !range_holds(code, start) ||
	    entry->size > code.end - start)
		return;
	for (uint64_t stretch = start >> STRETCH_SHIFT; stretch <= (start + entry->size) >> STRETCH_SHIFT; stretch++) {
		struct listing *listing = VECTOR_PUSH(&section->listings, struct listing);

		if (!listing)
			return;
		*listing = (struct listing){ offset, (uint32_t)map_get(&section->first_listings, stretch + 1) };
		map_put(&section->first_listings, stretch + 1, section->listings.count);
	}
}

/* A build may have replaced a library since it was loaded. The segments' sizes tell, and so does the build id. */
static bool is_file_of(const struct elf_file *file, const struct module *module)
{
	size_t offset = ((const Elf64_Ehdr *)file->bytes)->e_phoff, size = module->segment_count * sizeof(Elf64_Phdr);
	const Elf64_Shdr *note = elf_file_section_named(file, ".note.gnu.build-id");
	size_t id_size = module->facts.build_id_size;

	if (!size || offset > file->size || size > file->size - offset ||
	    memcmp(file->bytes + offset, module->segments, size) != 0)
		return false;
	return !id_size || !note ||
	       (note->sh_size >= id_size &&
		memcmp(file->bytes + note->sh_offset + note->sh_size - id_size, module->facts.build_id, id_size) == 0);
}

/* A copy, because the file may change or shrink under a mapping. */
static void copy_from_file(struct section *section)
{
	const struct module *module = section->module;
	struct elf_file file;

	if (!(module->facts.flags & MODULE_EXECUTABLE ? elf_file_open_executable(&file, process.executable)
						      : *module->path == '/' && elf_file_open(&file, module->path)))
		return;
	const Elf64_Shdr *header = elf_file_section_named(&file, ".debug_frame");

	if (header && header->sh_type != SHT_NOBITS && !(header->sh_flags & SHF_COMPRESSED) &&
	    header->sh_size <= SECTION_LIMIT && is_file_of(&file, module) &&
	    (section->bytes = memory_keep(header->sh_size))) {
		section->size = header->sh_size;
		memcpy(section->bytes, file.bytes + header->sh_offset, section->size);
	}
	elf_file_close(&file);
}

void debug_frame_load(const struct module *module)
{
	for (const struct section *known = LOAD_RELAXED(&sections); known; known = known->next)
		if (known->module == module)
			return;
	struct section *section = memory_keep(sizeof *section);

	if (!section)
		return;
	*section = (struct section){ .module = module, .next = LOAD_RELAXED(&sections) };
	copy_from_file(section);
	for (size_t offset = 0, size; section->size && (size = entry_size(section, offset)); offset += size)
		if (size >= sizeof(struct description))
			list_entry(section, (uint32_t)offset);
	STORE_RELEASE(&sections, section);
}

bool debug_frame_find(const struct link_map *object, uintptr_t instruction, struct frame_entries *entries)
{
	const struct section *section = LOAD_ACQUIRE(&sections);

	while (section && section->module->object != object)
		section = section->next;
	for (uint64_t next = section ? map_get(&section->first_listings, (instruction >> STRETCH_SHIFT) + 1) : 0;
	     next;) {
		const struct listing *listing = (const struct listing *)section->listings.items + next - 1;
		const struct description *entry = (const void *)(section->bytes + listing->offset);

		if (instruction - object->l_addr - entry->start < entry->size) {
			*entries = (struct frame_entries){ (const uint8_t *)entry, section->bytes + entry->common,
							   object->l_addr };
			return true;
		}
		next = listing->next;
	}
	return false;
}
