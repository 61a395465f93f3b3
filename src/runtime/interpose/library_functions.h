/*
 * tcmalloc's and mimalloc's own functions. Each row has a name, the arguments that matter, and traits. An argument is:
 *
 *   s  the size            p  a block                r  where the block goes, in place of the result
 *   n  a factor of it      P  both where a block is, and where it goes
 *   w  the size in words   b  a buffer; only without one is a block allocated
 *   -  any other
 */
#pragma once

enum function_trait {
	ZEROES = 1 << 0,
	IS_NEW = 1 << 1,        /* delete may release the block */
	FREES = 1 << 2,         /* the block is gone, whatever the result */
	FREES_AT_ZERO = 1 << 3, /* ... if the size is 0 */
	STAYS = 1 << 4,         /* the block never moves */
	COPIES_TEXT = 1 << 5,   /* the size is that of the string that it returns */
	COPIES_WIDE_TEXT = 1 << 6,
	MEASURES = 1 << 7, /* it tells the program of a block's slack */
	DESTROYS_HEAP = 1 << 8,
	REDIRECTS_MALLOC = 1 << 9, /* to a heap that may be destroyed with its blocks */
};

#define MIMALLOC_FUNCTIONS(X)                          \
	X(mi_malloc, "s", 0)                           \
	X(mi_malloc_small, "s", 0)                     \
	X(mi_valloc, "s", 0)                           \
	X(mi_pvalloc, "s", 0)                          \
	X(mi_malloc_aligned, "s", 0)                   \
	X(mi_malloc_aligned_at, "s", 0)                \
	X(mi_heap_malloc, "-s", 0)                     \
	X(mi_heap_malloc_small, "-s", 0)               \
	X(mi_heap_malloc_aligned, "-s", 0)             \
	X(mi_heap_malloc_aligned_at, "-s", 0)          \
	X(mi_memalign, "-s", 0)                        \
	X(mi_aligned_alloc, "-s", 0)                   \
	X(mi_mallocn, "ns", 0)                         \
	X(mi_heap_mallocn, "-ns", 0)                   \
	X(mi_posix_memalign, "r-s", 0)                 \
	X(mi_zalloc, "s", ZEROES)                      \
	X(mi_zalloc_small, "s", ZEROES)                \
	X(mi_zalloc_aligned, "s", ZEROES)              \
	X(mi_zalloc_aligned_at, "s", ZEROES)           \
	X(mi_heap_zalloc, "-s", ZEROES)                \
	X(mi_heap_zalloc_aligned, "-s", ZEROES)        \
	X(mi_heap_zalloc_aligned_at, "-s", ZEROES)     \
	X(mi_calloc, "ns", ZEROES)                     \
	X(mi_calloc_aligned, "ns", ZEROES)             \
	X(mi_calloc_aligned_at, "ns", ZEROES)          \
	X(mi_heap_calloc, "-ns", ZEROES)               \
	X(mi_heap_calloc_aligned, "-ns", ZEROES)       \
	X(mi_heap_calloc_aligned_at, "-ns", ZEROES)    \
	X(mi_new, "s", IS_NEW)                         \
	X(mi_new_nothrow, "s", IS_NEW)                 \
	X(mi_new_aligned, "s", IS_NEW)                 \
	X(mi_new_aligned_nothrow, "s", IS_NEW)         \
	X(mi_new_n, "ns", IS_NEW)                      \
	X(mi_heap_alloc_new, "-s", IS_NEW)             \
	X(mi_heap_alloc_new_n, "-ns", IS_NEW)          \
	X(mi_realloc, "ps", 0)                         \
	X(mi_realloc_aligned, "ps", 0)                 \
	X(mi_realloc_aligned_at, "ps", 0)              \
	X(mi_new_realloc, "ps", 0)                     \
	X(mi_expand, "ps", STAYS)                      \
	X(mi__expand, "ps", STAYS)                     \
	X(mi_reallocn, "pns", 0)                       \
	X(mi_reallocarray, "pns", 0)                   \
	X(mi_new_reallocn, "pns", 0)                   \
	X(mi_reallocarr, "Pns", 0)                     \
	X(reallocarr, "Pns", 0)                        \
	X(mi_reallocf, "ps", FREES)                    \
	X(reallocf, "ps", FREES)                       \
	X(mi_heap_realloc, "-ps", 0)                   \
	X(mi_heap_realloc_aligned, "-ps", 0)           \
	X(mi_heap_realloc_aligned_at, "-ps", 0)        \
	X(mi_heap_reallocn, "-pns", 0)                 \
	X(mi_heap_reallocf, "-ps", FREES)              \
	X(mi_rezalloc, "ps", ZEROES)                   \
	X(mi_rezalloc_aligned, "ps", ZEROES)           \
	X(mi_rezalloc_aligned_at, "ps", ZEROES)        \
	X(mi_recalloc, "pns", ZEROES)                  \
	X(mi_recalloc_aligned, "pns", ZEROES)          \
	X(mi_recalloc_aligned_at, "pns", ZEROES)       \
	X(mi_aligned_recalloc, "pns", ZEROES)          \
	X(mi_aligned_offset_recalloc, "pns", ZEROES)   \
	X(mi_heap_rezalloc, "-ps", ZEROES)             \
	X(mi_heap_rezalloc_aligned, "-ps", ZEROES)     \
	X(mi_heap_rezalloc_aligned_at, "-ps", ZEROES)  \
	X(mi_heap_recalloc, "-pns", ZEROES)            \
	X(mi_heap_recalloc_aligned, "-pns", ZEROES)    \
	X(mi_heap_recalloc_aligned_at, "-pns", ZEROES) \
	X(mi_strdup, "", COPIES_TEXT)                  \
	X(mi_strndup, "", COPIES_TEXT)                 \
	X(mi_mbsdup, "", COPIES_TEXT)                  \
	X(mi_heap_strdup, "", COPIES_TEXT)             \
	X(mi_heap_strndup, "", COPIES_TEXT)            \
	X(mi_realpath, "-b", COPIES_TEXT)              \
	X(mi_heap_realpath, "--b", COPIES_TEXT)        \
	X(mi_dupenv_s, "r", COPIES_TEXT)               \
	X(mi_wcsdup, "", COPIES_WIDE_TEXT)             \
	X(mi_free, "p", FREES)                         \
	X(mi_cfree, "p", FREES)                        \
	X(mi_free_size, "p", FREES)                    \
	X(mi_free_size_aligned, "p", FREES)            \
	X(mi_free_aligned, "p", FREES)                 \
	X(vfree, "p", FREES)                           \
	X(mi_umalloc, "s", MEASURES)                   \
	X(mi_umalloc_aligned, "s", MEASURES)           \
	X(mi_umalloc_small, "s", MEASURES)             \
	X(mi_uzalloc_aligned, "s", ZEROES | MEASURES)  \
	X(mi_uzalloc_small, "s", ZEROES | MEASURES)    \
	X(mi_ucalloc, "ns", ZEROES | MEASURES)         \
	X(mi_urealloc, "ps", MEASURES)                 \
	X(mi_theap_malloc, "-s", 0)                    \
	X(mi_theap_malloc_small, "-s", 0)              \
	X(mi_theap_malloc_aligned, "-s", 0)            \
	X(mi_heap_zalloc_small, "-s", ZEROES)          \
	X(mi_theap_zalloc, "-s", ZEROES)               \
	X(mi_theap_zalloc_small, "-s", ZEROES)         \
	X(mi_theap_zalloc_aligned, "-s", ZEROES)       \
	X(mi_theap_calloc, "-ns", ZEROES)              \
	X(mi_theap_wmalloc_small, "-w", 0)             \
	X(mi_theap_wzalloc_small, "-w", ZEROES)        \
	X(mi_theap_alloc_new, "-s", IS_NEW)            \
	X(mi_theap_alloc_new_nothrow, "-s", IS_NEW)    \
	X(mi_theap_alloc_new_n, "-ns", IS_NEW)         \
	X(mi_theap_realloc, "-ps", 0)                  \
	X(mi_theap_rezalloc, "-ps", ZEROES)            \
	X(mi_ufree, "p", FREES)                        \
	X(mi_free_small, "p", FREES)                   \
	X(mi_free_small_nonnull, "p", FREES)           \
	X(mi_free_small_local, "p", FREES)             \
	X(mi_free_small_local_nonnull, "p", FREES)     \
	X(mi_usable_size, "p", MEASURES)               \
	X(mi_malloc_size, "p", MEASURES)               \
	X(mi_malloc_usable_size, "p", MEASURES)        \
	X(mi_good_size, "", MEASURES)                  \
	X(mi_malloc_good_size, "", MEASURES)           \
	X(mi_heap_set_default, "", REDIRECTS_MALLOC)   \
	X(mi_theap_set_default, "", REDIRECTS_MALLOC)  \
	X(mi_heap_destroy, "", DESTROYS_HEAP)

#define TCMALLOC_FUNCTIONS(X)                              \
	X(tc_malloc, "s", 0)                               \
	X(tc_malloc_skip_new_handler, "s", 0)              \
	X(tc_valloc, "s", 0)                               \
	X(tc_pvalloc, "s", 0)                              \
	X(tc_memalign, "-s", 0)                            \
	X(tc_posix_memalign, "r-s", 0)                     \
	X(tc_calloc, "ns", ZEROES)                         \
	X(tc_new, "s", IS_NEW)                             \
	X(tc_new_nothrow, "s", IS_NEW)                     \
	X(tc_new_aligned, "s", IS_NEW)                     \
	X(tc_new_aligned_nothrow, "s", IS_NEW)             \
	X(tc_newarray, "s", IS_NEW)                        \
	X(tc_newarray_nothrow, "s", IS_NEW)                \
	X(tc_newarray_aligned, "s", IS_NEW)                \
	X(tc_newarray_aligned_nothrow, "s", IS_NEW)        \
	X(tc_realloc, "ps", FREES_AT_ZERO)                 \
	X(tc_free, "p", FREES)                             \
	X(tc_cfree, "p", FREES)                            \
	X(tc_free_sized, "p", FREES)                       \
	X(tc_delete, "p", FREES)                           \
	X(tc_delete_nothrow, "p", FREES)                   \
	X(tc_delete_sized, "p", FREES)                     \
	X(tc_delete_aligned, "p", FREES)                   \
	X(tc_delete_aligned_nothrow, "p", FREES)           \
	X(tc_delete_sized_aligned, "p", FREES)             \
	X(tc_deletearray, "p", FREES)                      \
	X(tc_deletearray_nothrow, "p", FREES)              \
	X(tc_deletearray_sized, "p", FREES)                \
	X(tc_deletearray_aligned, "p", FREES)              \
	X(tc_deletearray_aligned_nothrow, "p", FREES)      \
	X(tc_deletearray_sized_aligned, "p", FREES)        \
	X(tc_malloc_size, "p", MEASURES)                   \
	X(MallocExtension_GetAllocatedSize, "p", MEASURES) \
	X(tc_nallocx, "", MEASURES)                        \
	X(nallocx, "", MEASURES)
