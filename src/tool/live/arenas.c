#include "tool/live/arenas.h"

#include <unistd.h>

enum { BINS = 127, SIZE_FLAGS = 7, IS_MAPPED = 2, SMALL_CHUNK = 8 << 10 };
enum { MOST_ARENAS = 4096, MOST_CHUNKS = 300000, LONGEST_SEARCH = 64 << 20 };

/* How struct malloc_state ends. */
struct arena_end {
	uint64_t top, last_remainder;
	struct {
		uint64_t forward, backward;
	} bins[BINS];
	uint32_t bin_map[4];
	uint64_t next, next_free, attached_threads, system_memory, most_system_memory;
};

struct chunk {
	uint64_t previous_size, size, forward, backward;
};

struct walk {
	int memory;
	const struct areas *areas;
	GArray *pinned;
	uint64_t bytes, chunks;
};

static bool read_at(int memory, uint64_t address, void *value, size_t size)
{
	return pread(memory, value, size, (off_t)address) == (ssize_t)size;
}

static uint64_t size_of(const struct chunk *chunk)
{
	return chunk->size & ~(uint64_t)SIZE_FLAGS;
}

static struct free_chunk count(struct walk *walk, uint64_t address, const struct chunk *chunk)
{
	const struct area *area = areas_find(walk->areas, address);
	uint64_t size = size_of(chunk), resident = 0;

	if (area && size <= area->end - address)
		resident = size < SMALL_CHUNK ? size : areas_resident_in(walk->areas, area, address, address + size);
	walk->bytes += resident;
	return (struct free_chunk){ address + size, resident };
}

/* A list that changes meanwhile shows in a chunk that does not point back, and ends there. */
static void walk_bin(struct walk *walk, uint64_t head, uint64_t first)
{
	struct chunk chunk;

	for (uint64_t at = first, previous = head;
	     at != head && ++walk->chunks < MOST_CHUNKS && read_at(walk->memory, at, &chunk, sizeof chunk) &&
	     chunk.backward == previous;
	     previous = at, at = chunk.forward) {
		struct free_chunk found = count(walk, at, &chunk);

		g_array_append_val(walk->pinned, found);
	}
}

/* Returns the next arena of the ring, or 0. */
static uint64_t walk_arena(struct walk *walk, uint64_t end)
{
	uint64_t bins = end - sizeof(struct arena_end) + offsetof(struct arena_end, bins);
	struct arena_end arena;
	struct chunk top;

	if (!read_at(walk->memory, end - sizeof arena, &arena, sizeof arena))
		return 0;
	if (read_at(walk->memory, arena.top, &top, sizeof top))
		count(walk, arena.top, &top);
	/* A bin's two pointers are taken for those of a chunk. */
	for (size_t i = 0; i < BINS; i++)
		walk_bin(walk, bins + i * sizeof *arena.bins - offsetof(struct chunk, forward), arena.bins[i].forward);
	return arena.next;
}

bool arenas_free_bytes(int memory, const struct live_heap *heap, const struct areas *areas, uint64_t *bytes,
		       GArray *pinned)
{
	struct walk walk = { memory, areas, pinned };
	uint64_t arena = heap->arena_start;

	for (int i = 0; arena && i < MOST_ARENAS && (i == 0 || arena != heap->arena_start); i++)
		arena = walk_arena(&walk, arena + (heap->arena_end - heap->arena_start));
	*bytes = walk.bytes;
	return arena && arena == heap->arena_start && walk.chunks < MOST_CHUNKS;
}

/* A block may also use the first word of the next chunk. */
uint64_t arenas_block_size(int memory, uint64_t chunk)
{
	struct chunk header;

	if (!read_at(memory, chunk, &header, sizeof header) || size_of(&header) < sizeof header)
		return 0;
	return size_of(&header) - sizeof header.size;
}

uint64_t arenas_block_address(uint64_t chunk)
{
	return chunk + offsetof(struct chunk, forward);
}

/* Reading a page that is not resident would map it, or swap it in. */
static uint64_t mapped_block_at(int memory, const struct areas *areas, const struct area *area, uint64_t address)
{
	struct chunk chunk;

	if (!areas_resident_in(areas, area, address, address + sizeof chunk) ||
	    !read_at(memory, address, &chunk, sizeof chunk) || chunk.previous_size ||
	    (chunk.size & SIZE_FLAGS) != IS_MAPPED)
		return 0;
	/* glibc 2.43 leaves the header out of the size. */
	uint64_t page = (uint64_t)getpagesize(), size = size_of(&chunk);

	size += size % page ? offsetof(struct chunk, forward) : 0;
	return size % page ? 0 : size;
}

struct extent arenas_mapped_blocks(int memory, const struct areas *areas, const struct area *area, uint64_t start,
				   uint64_t end, unsigned *budget)
{
	struct extent found = { 0 };

	for (uint64_t at = start, last_end = start; at < end && at - last_end < LONGEST_SEARCH;) {
		uint64_t size = mapped_block_at(memory, areas, area, at);

		if (size && size <= end - at) {
			found.size += size;
			found.resident += areas_resident_in(areas, area, at, at + size);
			last_end = at += size;
		} else if (*budget) {
			--*budget;
			at += (uint64_t)getpagesize();
		} else {
			break;
		}
	}
	return found;
}
