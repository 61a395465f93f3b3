/*
 * The one table of errors, with all that the reports say about each kind. A trace stores a row's position, so new
 * rows go last. A new kind needs only its row here, the code that detects it, and a line in docs/guards.md.
 */
#pragma once

#include <stdbool.h>

/* How Valgrind reports an error: the <kind> in its XML, and the first line in its log. */
struct valgrind_wording {
	const char *kind, *what;
};

/* Only `description` is required. Where another field is left out, the wording follows the error's access. */
struct error_kind_spec {
	const char *description;  /* one sentence, for SARIF's rule */
	const char *block_clause; /* makes the message "free of a block of 16 bytes that CLAUSE" */
	bool names_allocator;     /* the allocation function's name follows `block_clause` */
	bool block_is_freed;      /* the message says "a freed block" even if the stack of the free is unknown */
	const char *freed_label;  /* replaces "freed" above the stack of the free */
	struct valgrind_wording valgrind;
};

/* KIND(id, name, fields of error_kind_spec...). The name is used in every report and in generated suppressions. */
/* clang-format off */
#define ERROR_KIND_TABLE(KIND) \
	KIND(DOUBLE_FREE, "double-free", .description = "A block was freed twice.", \
	     .block_clause = "was already freed", .block_is_freed = true, .freed_label = "first freed") \
	KIND(INVALID_FREE, "invalid-free", .description = "An address that is not a block's was freed.") \
	KIND(MISMATCHED_FREE, "mismatched-free", \
	     .description = "A block was freed by a function that does not go with its allocation.", \
	     .block_clause = "came from", .names_allocator = true, \
	     .valgrind = { "MismatchedFree", "Mismatched free() / delete / delete []" }) \
	KIND(OVERFLOW, "overflow", .description = "Memory after the end of a block was accessed.") \
	KIND(UNDERFLOW, "underflow", .description = "Memory before the start of a block was accessed.") \
	KIND(USE_AFTER_FREE, "use-after-free", .description = "A block was accessed after it was freed.", \
	     .block_is_freed = true) \
	KIND(DOUBLE_CLOSE, "double-close", .description = "A descriptor was closed twice.", \
	     .freed_label = "first closed", .valgrind = { "FdBadClose", "is already closed" }) \
	KIND(INVALID_CLOSE, "invalid-close", .description = "A descriptor that was never open was closed.", \
	     .valgrind = { "FdBadUse", "was never created" }) \
	KIND(BAD_SIZE, "bad-size", .description = "A size was negative, or zero where the result of that varies.") \
	KIND(BAD_ALIGNMENT, "bad-alignment", .description = "An alignment was not one that the function takes.")
/* clang-format on */

#define ERROR_KIND_ID(id, ...) ERROR_##id,
enum error_kind { ERROR_KIND_TABLE(ERROR_KIND_ID) ERROR_KINDS };

/* What the program was doing when the error was found. This also says what trace_error.stack holds. */
enum error_access {
	ACCESS_RELEASE,         /* a bad free: the stack is a site, which names the function */
	ACCESS_READ,            /* the stack ends in the faulting instruction */
	ACCESS_WRITE,           /* as for a read */
	ACCESS_PADDING,         /* an earlier write to the padding: the stack is the free or realloc that found it */
	ACCESS_PADDING_AT_EXIT, /* such a write found at exit, or one to a filled block: there is no stack */
	ACCESS_CLOSE,           /* a bad close: the stack is a site, and the address is the descriptor */
	ACCESS_REQUEST,         /* an allocation: the stack is its site, and the address is the alignment */
	ERROR_ACCESSES,
};

extern const char *const error_kind_names[ERROR_KINDS];
