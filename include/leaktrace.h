/*
 * leaktrace.h: lets a program control leaktrace and annotate its report. Needs C99 or C++11, and gcc or clang.
 *
 * There is nothing to link. When the program runs without leaktrace, each call is one predictable branch, does nothing
 * and returns 0. Define LEAKTRACE_NO_CALLS to compile even that away. Arguments are evaluated either way.
 *
 * Every call is thread-safe and leaves errno alone unless it says otherwise. Names are copied, up to 255 bytes.
 * libleaktrace.so also exports each call under its name, for debuggers and other languages.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef LEAKTRACE_H
#define LEAKTRACE_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef LEAKTRACE_API
#define LEAKTRACE_API static inline __attribute__((always_inline, unused))
#define LEAKTRACE_FORWARDS_
#endif

/* Tells gcc that the memory behind an argument is not read, and so need not be initialised. */
#if defined(LEAKTRACE_FORWARDS_) && __GNUC__ >= 11 && !defined(__clang__)
#define LEAKTRACE_UNREAD_(argument) __attribute__((access(none, argument)))
#else
#define LEAKTRACE_UNREAD_(argument)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* --- Control --- */

/* Whether the program runs under leaktrace. */
LEAKTRACE_API int leaktrace_is_present(void);

/*
 * These pause and resume tracking in the whole process, and do not nest. LEAKTRACE_ENABLED=0 starts the process paused.
 * A block or object that is created during a pause is never counted or reported, and keeps alive whatever it points to.
 */
LEAKTRACE_API void leaktrace_disable(void);
LEAKTRACE_API void leaktrace_enable(void);

/*
 * These pause and resume the calling thread, and nest. An enable without a matching disable turns tracking on for this
 * thread during the current pause of the process.
 */
LEAKTRACE_API void leaktrace_disable_thread(void);
LEAKTRACE_API void leaktrace_enable_thread(void);

/* Whether the calling thread's allocations are tracked now. */
LEAKTRACE_API int leaktrace_is_enabled(void);

/* --- Statistics --- */

struct leaktrace_statistics {
	uint64_t allocations, frees;
	uint64_t bytes_allocated, bytes_freed;
	uint64_t live_blocks, live_bytes;
	uint64_t peak_blocks, peak_bytes;
};

/* The heap's totals so far, over all threads. No thread is stopped. Without leaktrace, all are 0. */
LEAKTRACE_API struct leaktrace_statistics leaktrace_get_statistics(void);

/* Prints them as one line on standard error. */
LEAKTRACE_API void leaktrace_print_statistics(void);

/* --- Leak checks --- */

/*
 * Checks for leaks now and prints them on standard error. Returns the number of lost blocks, or -1 if it could not
 * check. Resources of the kinds in FAIL_ON, such as open descriptors, count too. Suppressions and the baseline apply.
 * Other threads are stopped meanwhile, and their blocking calls, such as poll, may fail with EINTR. The check at exit
 * still runs.
 */
LEAKTRACE_API long leaktrace_check(void);

/* Returns a checkpoint for leaktrace_check_since(). It is cheap, and there is nothing to release. */
LEAKTRACE_API uint64_t leaktrace_checkpoint(void);

/* Like leaktrace_check(), but only for what any thread has allocated or opened since a checkpoint. */
LEAKTRACE_API long leaktrace_check_since(uint64_t checkpoint);

/* Treats the block that contains `address`, and all that it points to, as reachable until it is freed or resized. */
LEAKTRACE_API LEAKTRACE_UNREAD_(1) void leaktrace_ignore(const void *address);

/* Adds a region to search for pointers. It may have unmapped holes. Remove it with the same arguments. */
LEAKTRACE_API LEAKTRACE_UNREAD_(1) void leaktrace_add_root(const void *start, size_t size);
LEAKTRACE_API LEAKTRACE_UNREAD_(1) void leaktrace_remove_root(const void *start, size_t size);

/* --- Addresses --- */

enum leaktrace_state { LEAKTRACE_UNKNOWN, LEAKTRACE_LIVE, LEAKTRACE_FREED };

struct leaktrace_place {
	enum leaktrace_state state;
	uintptr_t start;
	size_t size;
	const char *kind; /* the object's kind or the pool's name; NULL for a block of the heap */
};

/*
 * Finds the innermost object, pool block or heap block that contains an address: a live one, or else a recently freed
 * one.
 */
LEAKTRACE_API LEAKTRACE_UNREAD_(1) struct leaktrace_place leaktrace_find(const void *address);

/*
 * Prints every object and block that contains an address, with stacks, on standard error. Returns whether there is any.
 * Like leaktrace_find(), it may be called from a crash handler and from gdb: call (int)leaktrace_describe(pointer)
 */
LEAKTRACE_API LEAKTRACE_UNREAD_(1) int leaktrace_describe(const void *address);

/* --- Objects --- */

/*
 * These record the creation and destruction of an object of some kind, such as "connection". The report counts each
 * kind. It lists, with stacks, the objects that were never destroyed and those that were destroyed without being alive;
 * LEAKTRACE_FAIL_ON=objects fails on both. Destroying NULL is not an error.
 */
LEAKTRACE_API LEAKTRACE_UNREAD_(2) void leaktrace_object_created(const char *kind, const void *address, size_t size);
LEAKTRACE_API LEAKTRACE_UNREAD_(2) void leaktrace_object_destroyed(const char *kind, const void *address);

/* The same for an object that is identified by a number, such as a descriptor or a texture. */
LEAKTRACE_API void leaktrace_handle_created(const char *kind, uint64_t handle, size_t size);
LEAKTRACE_API void leaktrace_handle_destroyed(const char *kind, uint64_t handle);

/* --- Custom pools --- */

/* Names a pool; one that is used without this is called "pool". `pool` is any address that identifies it. */
LEAKTRACE_API LEAKTRACE_UNREAD_(1) void leaktrace_pool_create(const void *pool, const char *name);

/* These declare the blocks that a pool allocates and frees. They are checked for leaks, and a bad free is an error. */
LEAKTRACE_API LEAKTRACE_UNREAD_(1)
	LEAKTRACE_UNREAD_(2) void leaktrace_pool_alloc(const void *pool, const void *block, size_t size);
LEAKTRACE_API LEAKTRACE_UNREAD_(1) LEAKTRACE_UNREAD_(2) void leaktrace_pool_free(const void *pool, const void *block);

/*
 * Both free all of a pool's blocks at once, and the second also forgets the pool. Call one of them before the pool's
 * memory is released.
 */
LEAKTRACE_API LEAKTRACE_UNREAD_(1) void leaktrace_pool_clear(const void *pool);
LEAKTRACE_API LEAKTRACE_UNREAD_(1) void leaktrace_pool_destroy(const void *pool);

/* --- Scopes --- */

/*
 * Enters a scope. Scopes nest, separately in each thread. A scope records its number of visits and its wall time, and
 * what its thread allocated, freed, held at the peak and leaked inside it. `type` is any word that groups scopes, or
 * NULL.
 */
LEAKTRACE_API void leaktrace_scope_enter(const char *name, const char *type);

/* Leaves the scope of this name, or with NULL the innermost. Unbalanced calls get a warning in the report. */
LEAKTRACE_API void leaktrace_scope_exit(const char *name);

/* These set or add to a named metric of the innermost open scope. Each visit to a scope starts its metrics at 0. */
LEAKTRACE_API void leaktrace_metric_set(const char *name, double value);
LEAKTRACE_API void leaktrace_metric_add(const char *name, double amount);

/* Discards the statistics of all finished visits, in all threads, for example after a warm-up. */
LEAKTRACE_API void leaktrace_scopes_clear(void);

/* Tags the calling thread's next rows in the event log, for example with a data type. NULL removes the tag. */
LEAKTRACE_API void leaktrace_tag(const char *tag);

/* --- Guarded buffers --- */

/*
 * Allocates a zeroed buffer that ends at a guard page, whether or not LEAKTRACE_GUARD is set. `alignment` is a power of
 * two, or 0 for malloc's. On failure it returns NULL and sets errno. Without leaktrace these two use the ordinary heap.
 */
LEAKTRACE_API void *leaktrace_guarded_alloc(size_t size, size_t alignment);
LEAKTRACE_API void leaktrace_guarded_free(void *buffer);

/* The size of a guard in bytes, which is a whole number of pages. */
LEAKTRACE_API size_t leaktrace_guard_size(void);

/*
 * These make the guard after a buffer in your own memory inaccessible, and accessible again. The guard starts at the
 * first page boundary at or after the buffer's end, and must also be your memory. Both return 0 or an errno value.
 */
LEAKTRACE_API int leaktrace_guard_protect(void *buffer, size_t size);
LEAKTRACE_API int leaktrace_guard_unprotect(void *buffer, size_t size);

/* --- How the calls reach the library. Nothing from here to the C++ guards is for direct use. --- */

/* Part of the library's ABI: calls are only ever appended, and then the number in the table's name grows. */
#define LEAKTRACE_TABLE_NAME_ "leaktrace_table_1"
#define LEAKTRACE_CALLS_(ACTION, QUERY)                                                                     \
	QUERY(int, is_present, (void), ())                                                                  \
	ACTION(disable, (void), ())                                                                         \
	ACTION(enable, (void), ())                                                                          \
	ACTION(disable_thread, (void), ())                                                                  \
	ACTION(enable_thread, (void), ())                                                                   \
	QUERY(int, is_enabled, (void), ())                                                                  \
	QUERY(struct leaktrace_statistics, get_statistics, (void), ())                                      \
	ACTION(print_statistics, (void), ())                                                                \
	QUERY(long, check, (void), ())                                                                      \
	QUERY(uint64_t, checkpoint, (void), ())                                                             \
	QUERY(long, check_since, (uint64_t checkpoint), (checkpoint))                                       \
	ACTION(ignore, (const void *address), (address))                                                    \
	ACTION(add_root, (const void *start, size_t size), (start, size))                                   \
	ACTION(remove_root, (const void *start, size_t size), (start, size))                                \
	QUERY(struct leaktrace_place, find, (const void *address), (address))                               \
	QUERY(int, describe, (const void *address), (address))                                              \
	ACTION(object_created, (const char *kind, const void *address, size_t size), (kind, address, size)) \
	ACTION(object_destroyed, (const char *kind, const void *address), (kind, address))                  \
	ACTION(handle_created, (const char *kind, uint64_t handle, size_t size), (kind, handle, size))      \
	ACTION(handle_destroyed, (const char *kind, uint64_t handle), (kind, handle))                       \
	ACTION(pool_create, (const void *pool, const char *name), (pool, name))                             \
	ACTION(pool_alloc, (const void *pool, const void *block, size_t size), (pool, block, size))         \
	ACTION(pool_free, (const void *pool, const void *block), (pool, block))                             \
	ACTION(pool_clear, (const void *pool), (pool))                                                      \
	ACTION(pool_destroy, (const void *pool), (pool))                                                    \
	ACTION(scope_enter, (const char *name, const char *type), (name, type))                             \
	ACTION(scope_exit, (const char *name), (name))                                                      \
	ACTION(metric_set, (const char *name, double value), (name, value))                                 \
	ACTION(metric_add, (const char *name, double amount), (name, amount))                               \
	ACTION(scopes_clear, (void), ())                                                                    \
	ACTION(tag, (const char *tag), (tag))                                                               \
	QUERY(size_t, guard_size, (void), ())                                                               \
	QUERY(int, guard_protect, (void *buffer, size_t size), (buffer, size))                              \
	QUERY(int, guard_unprotect, (void *buffer, size_t size), (buffer, size))

/* NOLINTBEGIN(bugprone-macro-parentheses,misc-definitions-in-headers) */
#define LEAKTRACE_ACTION_SLOT_(call, parameters, arguments) __typeof__(leaktrace_##call) *call;
#define LEAKTRACE_QUERY_SLOT_(result, call, parameters, arguments) __typeof__(leaktrace_##call) *call;

struct leaktrace_table {
	void *(*guarded_alloc)(size_t size, size_t alignment);
	void (*guarded_free)(void *buffer);
	LEAKTRACE_CALLS_(LEAKTRACE_ACTION_SLOT_, LEAKTRACE_QUERY_SLOT_)
};

#ifdef LEAKTRACE_FORWARDS_

#ifdef __cplusplus
#define LEAKTRACE_NULL_ nullptr
#define LEAKTRACE_CAST_(type, value) static_cast<type>(value)
#else
#define LEAKTRACE_NULL_ NULL
#define LEAKTRACE_CAST_(type, value) ((type)(value))
#endif

#if defined(LEAKTRACE_NO_CALLS) || !defined(__linux__)
static const struct leaktrace_table *const leaktrace_library_ = LEAKTRACE_NULL_;
#else
/*
 * A weak reference would not work: some linkers resolve it to null in executables that are not position-independent,
 * and others in all executables. So each executable or library looks the table up once, before its own constructors
 * run.
 */
extern __attribute__((weak, visibility("hidden"))) const struct leaktrace_table *leaktrace_library_;
extern __attribute__((weak, visibility("hidden"))) int leaktrace_sought_;
const struct leaktrace_table *leaktrace_library_;
int leaktrace_sought_;

/* Weak, so that a C library that keeps these in libdl still links. */
static void *leaktrace_dlsym_(void *handle, const char *name) __attribute__((weakref("dlsym")));
static char *leaktrace_dlerror_(void) __attribute__((weakref("dlerror")));

__attribute__((constructor(101))) static void leaktrace_seek_(void)
{
	int error = errno;

	if (leaktrace_sought_ || !leaktrace_dlsym_ || !leaktrace_dlerror_)
		return;
	leaktrace_sought_ = 1;
	leaktrace_library_ = LEAKTRACE_CAST_(const struct leaktrace_table *,
					     leaktrace_dlsym_(LEAKTRACE_NULL_, LEAKTRACE_TABLE_NAME_));
	/* The first call takes the message of a failed lookup, and the second frees it. */
	if (!leaktrace_library_ && leaktrace_dlerror_())
		leaktrace_dlerror_();
	errno = error;
}
#endif

#define LEAKTRACE_ABSENT_ __builtin_expect(!leaktrace_library_, 1)

/* The empty statement keeps the call from becoming a jump, which would drop the caller from the stack. */
#define LEAKTRACE_ACTION_(call, parameters, arguments) \
	LEAKTRACE_API void leaktrace_##call parameters \
	{                                              \
		if (LEAKTRACE_ABSENT_)                 \
			return;                        \
		leaktrace_library_->call arguments;    \
		__asm__ __volatile__("");              \
	}
#define LEAKTRACE_QUERY_(result, call, parameters, arguments)          \
	LEAKTRACE_API result leaktrace_##call parameters               \
	{                                                              \
		result answer_;                                        \
                                                                       \
		if (LEAKTRACE_ABSENT_)                                 \
			__builtin_memset(&answer_, 0, sizeof answer_); \
		else                                                   \
			answer_ = leaktrace_library_->call arguments;  \
		__asm__ __volatile__("");                              \
		return answer_;                                        \
	}

LEAKTRACE_CALLS_(LEAKTRACE_ACTION_, LEAKTRACE_QUERY_)

/* Strict C does not declare it. */
extern int leaktrace_memalign_(void **block, size_t alignment, size_t size) __asm__("posix_memalign");

LEAKTRACE_API void *leaktrace_guarded_alloc(size_t size, size_t alignment)
{
	void *buffer = LEAKTRACE_NULL_;
	int error = EINVAL;

	if (!LEAKTRACE_ABSENT_) {
		buffer = leaktrace_library_->guarded_alloc(size, alignment);
		__asm__ __volatile__("");
		return buffer;
	}
	if (!(alignment & (alignment - 1)))
		error = leaktrace_memalign_(&buffer, alignment < 16 ? 16 : alignment, size);
	if (!error)
		return __builtin_memset(buffer, 0, size);
	errno = error;
	return LEAKTRACE_NULL_;
}

LEAKTRACE_API void leaktrace_guarded_free(void *buffer)
{
	if (LEAKTRACE_ABSENT_)
		free(buffer);
	else
		leaktrace_library_->guarded_free(buffer);
	__asm__ __volatile__("");
}

#endif /* LEAKTRACE_FORWARDS_ */
/* NOLINTEND(bugprone-macro-parentheses,misc-definitions-in-headers) */

#ifdef __cplusplus
} /* extern "C" */

/* --- C++ guards: each undoes its call in its destructor --- */

#define LEAKTRACE_INLINE_ __attribute__((always_inline))

extern "C++" {
namespace leaktrace
{

class pinned
{
public:
	pinned(const pinned &) = delete;
	pinned &operator=(const pinned &) = delete;

protected:
	pinned() = default;
	~pinned() = default;
};

/* leaktrace::scope parsing("parse", "phase"); */
class scope : pinned
{
public:
	LEAKTRACE_INLINE_ explicit scope(const char *name, const char *type = nullptr)
	{
		leaktrace_scope_enter(name, type);
	}
	LEAKTRACE_INLINE_ ~scope()
	{
		leaktrace_scope_exit(nullptr);
	}
};

/* Pauses the calling thread. */
class disabler : pinned
{
public:
	LEAKTRACE_INLINE_ disabler()
	{
		leaktrace_disable_thread();
	}
	LEAKTRACE_INLINE_ ~disabler()
	{
		leaktrace_enable_thread();
	}
};

class root : pinned
{
public:
	LEAKTRACE_INLINE_ root(const void *start, size_t size) : start_(start), size_(size)
	{
		leaktrace_add_root(start, size);
	}
	LEAKTRACE_INLINE_ ~root()
	{
		leaktrace_remove_root(start_, size_);
	}

private:
	const void *start_;
	size_t size_;
};

/*
 * As a member, this records its owner's lifetime: leaktrace::object life{ "connection", this };
 * `kind` must outlive it.
 */
class object : pinned
{
public:
	template <typename Owner>
	LEAKTRACE_INLINE_ object(const char *kind, const Owner *owner, size_t size = sizeof(Owner))
	    : kind_(kind), owner_(owner)
	{
		leaktrace_object_created(kind, owner, size);
	}
	LEAKTRACE_INLINE_ ~object()
	{
		leaktrace_object_destroyed(kind_, owner_);
	}

private:
	const char *kind_;
	const void *owner_;
};

/* leaktrace::checkpoint start; ... EXPECT_EQ(start.leaks(), 0); */
class checkpoint
{
public:
	LEAKTRACE_INLINE_ long leaks() const
	{
		return leaktrace_check_since(moment_);
	}

private:
	uint64_t moment_ = leaktrace_checkpoint();
};

} /* namespace leaktrace */
} /* extern "C++" */
#endif /* __cplusplus */

#endif /* LEAKTRACE_H */
