#include "runtime/blocks/clear.h"

#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <string.h>
#include <sys/mman.h>

enum { PIECE = 4096, WORTH_DISCARDING = 16 << 10, ALWAYS_DISCARDED = 2 << 20, REGION_SHIFT = 24, REGIONS = 256 };
enum { ALWAYS_WRITTEN = 3 * PIECE };

/* For each region of the address space, where its highest large block has ended. Relaxed: it is only a hint. */
static _Atomic uintptr_t high_water[REGIONS];

/* Returns the address from which the block has probably never been touched. */
static uintptr_t raise_high_water(uintptr_t start, uintptr_t end)
{
	_Atomic uintptr_t *mark = &high_water[(start >> REGION_SHIFT) % REGIONS];
	uintptr_t former = LOAD_RELAXED(mark);

	former = former - align_down(start, 1 << REGION_SHIFT) <= (1 << REGION_SHIFT) + ALWAYS_DISCARDED ? former : 0;
	if (end > former)
		STORE_RELAXED(mark, end);
	return former;
}

/* libc's own functions use the widest vectors that the processor has. */
static bool clear_piece(uintptr_t start, size_t size)
{
	static char zeros[PIECE] BULKY;

	if (IN_LIBC(memcmp)((const void *)start, zeros, size) == 0)
		return false;
	IN_LIBC(memset)((void *)start, 0, size);
	return true;
}

/*
 * A page is written only if it holds something, so untouched ones stay out of the resident set. Even reading those
 * costs a fault each; so where the rest of the block looks untouched, the kernel is asked to drop it instead.
 */
void clear_large(char *start, size_t size)
{
	uintptr_t at = (uintptr_t)start, end = at + size, last_page = align_down(end, system_page_size);
	uintptr_t untouched = raise_high_water(at, end);
	bool may_discard = true;

	while (at < end) {
		uintptr_t next = smaller(align_down(at, PIECE) + PIECE, end);
		bool was_clean = !clear_piece(at, next - at) && next - at == PIECE;

		at = next;
		if (was_clean && may_discard && at % system_page_size == 0 &&
		    end - at >= (at >= untouched ? WORTH_DISCARDING : ALWAYS_DISCARDED)) {
			/* The kernel refuses this for locked memory. */
			may_discard = false;
			at = SYSCALL(SYS_madvise, at, last_page - at, MADV_DONTNEED) == 0 ? last_page : at;
		}
	}
}

void clear_bytes(char *start, size_t size)
{
	if (size <= ALWAYS_WRITTEN)
		IN_LIBC(memset)(start, 0, size);
	else
		clear_large(start, size);
}

void clear_addresses(char *start, size_t size)
{
	for (any_word *word = (any_word *)start; (char *)(word + 1) <= start + size; word++)
		if (*word && !(*word >> 48))
			*word = 0;
}
