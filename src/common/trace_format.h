/*
 * The .trace file, which holds everything that the runtime passes to the command.
 *
 * A trace is a trace_header followed by records, the last of which is TRACE_END. A record is a trace_record followed by
 * `size` bytes, a multiple of 8. Numbers are little-endian. A record's strings follow its struct; each ends in a NUL,
 * and the last is padded with NULs. A record marked [] holds an array. TRACE_PROCESS comes first; other records may
 * come in any order, and types may repeat. In both kinds of node, the parent has a smaller id than the child. Id 0
 * means none. A file may hold several traces, one after another.
 */
#pragma once

#include "common/error_kinds.h"
#include "common/heap_functions.h"

#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC "\x89LEAKTR\n"

enum { TRACE_VERSION = 2 };

struct trace_header {
	char magic[8];
	uint32_t version;
	uint32_t reserved;
};

enum trace_type {
	TRACE_END = 1,   /* uint64_t: trace_checksum() of all that precedes this record, from the header on */
	TRACE_PROCESS,   /* trace_process; strings: executable, directory at start, allocator, then each argument */
	TRACE_SUMMARY,   /* trace_summary */
	TRACE_UNCHECKED, /* string: why this process has no trustworthy verdict, and what to do */
	TRACE_NOTICE,    /* string: something the user should know that does not affect the verdict */
	TRACE_MODULE,    /* trace_module; string: absolute path */
	TRACE_FRAMES,    /* trace_frame[] */
	TRACE_SCRIPT,    /* trace_script; strings: function, file */
	TRACE_THREAD,    /* trace_thread */
	TRACE_NODES,     /* trace_node[] */
	TRACE_COUNTERS,  /* trace_counters[] */
	TRACE_ROOTS,     /* trace_root[] */
	TRACE_RETENTION_NODES,  /* trace_retention_node[] */
	TRACE_LINKS,            /* trace_link[] */
	TRACE_ERROR,            /* trace_error, then trace_event[]: the thread's last events, oldest first */
	TRACE_TIMELINE,         /* trace_moment[] */
	TRACE_SUPPRESSIONS,     /* strings: entries that the program brought; their file, if they had one */
	TRACE_SCOPE,            /* trace_scope; strings: name, type */
	TRACE_METRIC,           /* trace_metric; string: name */
	TRACE_ALLOCATION_SCOPE, /* trace_allocation_scope */
	TRACE_KIND,             /* trace_kind; string: name */
	TRACE_OBJECTS,          /* trace_objects */
	TRACE_CAPTIONED_STACK,  /* trace_captioned_stack; string: caption */
	TRACE_RESOURCE,         /* trace_resource; string: description */
	TRACE_HELD_MAPPING,     /* trace_held_mapping */
	TRACE_CRASH,            /* trace_crash */
	TRACE_INJECTED, /* trace_injected; strings: the finding's cause and its fingerprint's functions, or empty */
	TRACE_SEARCH,   /* trace_search: this trace is of no process */
};

/*
 * A type with this bit is optional: a reader that does not know it skips the record, and keeps it when copying the
 * trace. Any other unknown type is refused. Use it only for records that the verdict does not depend on.
 */
#define TRACE_OPTIONAL 0x80000000U

#define TRACE_GROWTH (TRACE_OPTIONAL | 0x100)  /* trace_growth, then trace_change[] */
#define TRACE_TEST (TRACE_OPTIONAL | 0x200)    /* trace_test; string: name, or empty for that of the record before */
#define TRACE_RUNNERS (TRACE_OPTIONAL | 0x201) /* uint64_t: a set of enum trace_runner */

#define TRACE_MEMORY (TRACE_OPTIONAL | 0x500)        /* trace_memory */
#define TRACE_RESOURCE_SUMS (TRACE_OPTIONAL | 0x501) /* trace_resource_sum[] */
#define TRACE_OCCUPANCY (TRACE_OPTIONAL | 0x502)     /* trace_occupancy */
#define TRACE_PINS (TRACE_OPTIONAL | 0x503)          /* trace_pin[] */
#define TRACE_POINTERS (TRACE_OPTIONAL | 0x504)      /* trace_pointer[] */
#define TRACE_PIN_SIZE (TRACE_OPTIONAL | 0x505)      /* trace_pin_size */

#define TRACE_VARIABLE (TRACE_OPTIONAL | 0x700) /* trace_variable, which ends with its name */

struct trace_record {
	uint32_t type;
	uint32_t size;
};

enum trace_ending {
	ENDING_EXIT,     /* `status` is the exit status */
	ENDING_SIGNAL,   /* `status` is the signal that it dies of */
	ENDING_FAULT,    /* a guard fault ended it: there are errors, but no leak check */
	ENDING_RUNNING,  /* checked on request; the process went on */
	ENDING_UNSCANNED /* a live profile: counters only */
};

enum trace_process_flag {
	PROCESS_FORKED = 1 << 0,    /* a forked child: all counts leave out inherited blocks */
	PROCESS_PROFILE = 1 << 1,   /* has counters, a timeline and every node, not just those referred to */
	PROCESS_REACHABLE = 1 << 2, /* has retention nodes for reachable blocks, not just their total */
	PROCESS_TRACKED = 31 << 10, /* a bit for each enum resource_kind that was tracked, as in enum finding */
};

struct trace_process {
	int32_t pid, parent;
	uint64_t image;      /* CLOCK_MONOTONIC at the start, in ns; with the pid, it identifies this run */
	uint64_t start_time; /* ns since 1970 */
	uint64_t duration;   /* ns */
	uint64_t sample;     /* SAMPLE; 0 if every stack was taken */
	uint32_t ending;
	int32_t status;
	uint32_t flags;
	uint32_t argument_count;
};

enum leak_kind { LEAK_DEFINITE, LEAK_INDIRECT, LEAK_POSSIBLE, LEAK_REACHABLE, LEAK_KINDS };

struct trace_amount {
	uint64_t blocks, bytes;
};

struct trace_summary {
	struct trace_amount allocated, freed, peak;
	struct trace_amount totals[LEAK_KINDS]; /* exact, also when sampling */
	/* The allocator's statistics at the end, or 0 if it has none. Fragmentation is 1 - in_use / resident. */
	uint64_t allocator_in_use, allocator_active, allocator_resident, allocator_retained;
	uint64_t guarded, unguarded; /* blocks with a guard, and those that went without as a limit was near */
	uint64_t shortened_stacks;   /* allocations whose stack was folded or cut because the tree was full */
	uint64_t verified_stacks;    /* stacks compared with libunwind's */
};

enum trace_module_flag {
	MODULE_EXECUTABLE = 1 << 0,
	MODULE_UNLOADED = 1 << 1,
	MODULE_LEAKTRACE = 1 << 2, /* the runtime itself */
	MODULE_VIRTUAL = 1 << 3,   /* the vDSO: there is no file */
};

/* One record for each time a file was loaded: a file loaded twice, at different addresses, has two. */
struct trace_module {
	uint32_t id;
	uint32_t flags;
	uint64_t bias; /* run-time address minus address in the file */
	uint64_t start, end;
	uint64_t build_id_size;
	uint8_t build_id[32];
};

enum trace_frame_kind {
	FRAME_CALL,        /* `value` is a return address in the module's file: look up value - 1 */
	FRAME_INSTRUCTION, /* `value` is an interrupted instruction in that file: look up value itself */
	FRAME_FUNCTION,    /* not shown as a frame: `value` is the enum heap_function that the stack called */
	FRAME_GENERATED,   /* code that belongs to no module, such as a JIT's: the stack ends here */
	FRAME_OMITTED,     /* replaces outer frames that were not kept */
	FRAME_UNSAMPLED,   /* replaces the outer frames of an unsampled block, which has just its caller */
	FRAME_SCRIPT,      /* an interpreter's frame, described by the trace_script with this id */
};

struct trace_frame {
	uint32_t id;
	uint32_t module;
	uint32_t kind;
	uint32_t reserved;
	uint64_t value;
};

/* A Python frame. */
struct trace_script {
	uint32_t frame;
	uint32_t line;
};

/*
 * The thread that owns a calling-context tree. A later thread reuses a finished thread's tree, so `tid` and `name` are
 * those of the last owner.
 */
struct trace_thread {
	uint32_t id;
	int32_t tid;
	uint64_t owners;
	char name[16]; /* NUL-terminated */
};

/*
 * A node of a calling-context tree; the parent is the caller. A "site" is a node whose frame is a FRAME_FUNCTION.
 * Different nodes may represent the same stack.
 */
struct trace_node {
	uint32_t id;
	uint32_t parent;
	uint32_t frame;
	uint32_t thread;
};

/*
 * One thread's share of a site's counts: add up all with the same site. A thread that frees others' blocks has a
 * negative share of the peak. When sampling, the counts of sampled sites are scaled to estimate all blocks, and
 * unsampled sites have none.
 */
struct trace_counters {
	uint32_t site;
	uint32_t reserved;
	struct trace_amount allocated, freed;
	int64_t peak_blocks, peak_bytes; /* live when the whole heap was at its peak */
	uint64_t short_lived;            /* blocks freed before their thread's next allocation */
};

enum trace_root_kind {
	ROOT_GLOBAL,    /* `address` in `module`'s file holds the pointer */
	ROOT_STACK,     /* the stack and registers of thread `tid` */
	ROOT_TLS,       /* the TLS and thread-specific values of thread `tid` */
	ROOT_MAPPING,   /* a mapping that the program made at `address` */
	ROOT_LOADER,    /* the dynamic loader's own blocks */
	ROOT_UNTRACKED, /* blocks that were inherited, ignored or allocated while paused */
	ROOT_REGION,    /* a region at `address` that was registered through the API */
};

struct trace_root {
	uint32_t id;
	uint32_t kind;
	uint32_t module;
	int32_t tid;
	uint64_t address;
};

/*
 * The result of the leak scan is a forest of retention nodes. A node groups the blocks of one site and leak kind that
 * the scan first reached from the blocks of its parent. Every block that is live at the check counts in exactly one
 * node.
 *
 * A definite node has neither a parent nor a root, and all nodes below it are indirect: together they are a lost
 * structure. Other top-level nodes have a root. The parent of a possible node may be a reachable one; if reachable
 * nodes are left out of the trace, it has none. A site that recurs on a path, as in a list, is merged into its ancestor
 * of the same kind, and a very long path skips some steps.
 */
struct trace_retention_node {
	uint32_t id;
	uint32_t parent;
	uint32_t root;
	uint32_t site;
	uint32_t kind;
	uint32_t reserved;
	struct trace_amount amount; /* exact */
	/* Equals `amount`, except when sampling: it is then scaled up at sampled sites, and 0 at the others. */
	struct trace_amount estimate;
};

/* The blocks of a lost retention node also point to indirect blocks of `site` that count in another node. */
struct trace_link {
	uint32_t retention_node;
	uint32_t site;
};

enum error_place { PLACE_UNKNOWN, PLACE_BLOCK, PLACE_STACK, PLACE_MODULE };

/*
 * Below the first lies the size that was given, or the largest that fits. Below the second lie two bytes, the block's
 * alignment above the one that was given: each is its logarithm plus 1, or 0 for none.
 */
#define MISMATCH_OF_SIZE 0x80000000U
#define MISMATCH_OF_ALIGNMENT 0x40000000U
#define MISMATCH_LARGEST_SIZE (MISMATCH_OF_SIZE - 1)

struct trace_error {
	uint32_t kind;   /* enum error_kind */
	uint32_t access; /* enum error_access */
	uint32_t place;  /* where `address` lies; the block's fields count only with PLACE_BLOCK */
	uint32_t stack;
	uint32_t allocated, freed;             /* sites; without guards `freed` has just the direct caller, or is 0 */
	int32_t tid, allocated_tid, freed_tid; /* 0 where unknown */
	uint32_t mismatch;                     /* 0, or how a delete misdescribed its block */
	uint64_t count; /* errors of this kind with this stack; the details are those of the first */
	uint64_t address;
	uint64_t block, size;
};

struct trace_event {
	uint64_t address, size;
	uint32_t site; /* where the block was allocated */
	uint32_t is_free;
};

/*
 * A point of the timeline: the live heap from this time until the next point. Points may share a time. Leaktrace wrote
 * only the highest level since the previous point, and often late, before it wrote TRACE_GROWTH.
 */
struct trace_moment {
	uint64_t time; /* ns since the start */
	struct trace_amount live;
};

/* One thread's share of the changes of sites over time. */
struct trace_growth {
	uint64_t interval; /* ns, a power of two: changes between two of its multiples may be added up */
};

/* By how much a site's live blocks changed in the interval that holds `time`. Estimates when sampling. */
struct trace_change {
	uint32_t site;
	uint32_t reserved;
	uint64_t time;  /* ns since the start */
	int64_t blocks; /* in 256ths: see BLOCK_UNIT */
	int64_t bytes;
};

/*
 * The totals of one thread's visits to a scope, including the scopes inside it. A scope's record comes after its
 * parent's, and before its metrics and the trace_allocation_scope records that name it.
 */
struct trace_scope {
	uint32_t id;
	uint32_t parent;
	uint32_t is_instance; /* the record is for a single visit; a repeated visit gets another */
	int32_t tid;
	uint64_t count, open; /* all visits, and those that had not ended */
	uint64_t start;       /* of the first visit, in ns since the process started */
	uint64_t time;        /* ns */
	struct trace_amount allocated, freed;
	uint64_t peak_bytes; /* the most that one visit had allocated and not freed */
};

/* Statistics of a metric's value at the end of each visit that set it. */
struct trace_metric {
	uint32_t scope;
	uint32_t reserved;
	uint64_t count;
	double sum, least, most;
};

/* The innermost scope in which the blocks of a retention node were allocated. */
struct trace_allocation_scope {
	uint32_t retention_node;
	uint32_t scope;
};

/* The counts for one kind of object, or for all pools of one name. It comes before its trace_objects records. */
struct trace_kind {
	uint32_t id;
	uint32_t is_pool;
	struct trace_amount created, destroyed, peak;
};

enum object_fate {
	FATE_ALIVE,    /* still alive at the check */
	FATE_REPLACED, /* never destroyed: another of its kind was created at its address */
	FATE_UNKNOWN,  /* destroyed without being alive; `site` is that call's */
	FATES,
};

struct trace_objects {
	uint32_t kind;
	uint32_t site;
	uint32_t fate;
	uint32_t is_handle;
	struct trace_amount amount;
	uint64_t example; /* the address or handle of one of them */
};

/* A line for `leaktrace _describe` to print, with the stack of `node`, if any, below it. */
struct trace_captioned_stack {
	uint32_t node;
	uint32_t reserved;
};

enum resource_kind {
	RESOURCE_DESCRIPTOR,
	RESOURCE_STREAM,
	RESOURCE_MAPPING,
	RESOURCE_THREAD,
	RESOURCE_CHILD,
	RESOURCE_KINDS,
};

/* Only descriptors are recorded when they are no finding. */
enum resource_owner {
	OWNER_PROGRAM, /* a finding */
	OWNER_PARENT,  /* inherited, 0 to 2, or opened while tracking was paused */
	OWNER_LIBRARY, /* the C library keeps it for itself */
	OWNERS,
};

/* One resource that the process had at the check. */
struct trace_resource {
	uint32_t kind;
	uint32_t owner;
	uint32_t site;      /* 0 if no wrapper saw it created */
	uint32_t scope;     /* the innermost one at its creation */
	int32_t descriptor; /* its own or a stream's, or -1 */
	uint32_t family;    /* of a socket's addresses, or 0 */
	uint64_t bytes;     /* what is left of a mapping */
};

enum { MAPPING_HOLDERS = 8 };

/* The mappings of one site that are no finding, because this path of pointers leads into them. */
struct trace_held_mapping {
	uint32_t site;
	uint32_t root;
	struct trace_amount amount;
	uint32_t holders[MAPPING_HOLDERS]; /* the sites of the blocks on the way, nearest first; the rest are 0 */
};

/* The process died of a signal that its own code caused. */
struct trace_crash {
	int32_t signal;
	int32_t code; /* si_code; there is an address only if it is positive and not SI_KERNEL */
	int32_t tid;
	uint32_t stack; /* ends in the interrupted instruction */
	uint64_t address;
};

enum trace_injected_flag {
	/* The trace is not a process's own: it holds one finding of `leaktrace inject`, and nothing else. */
	INJECTED_FINDING = 1 << 0,
	INJECTED_HANG = 1 << 1,        /* its crash is the end of the time limit */
	INJECTED_IN_DRIVER = 1 << 2,   /* the faulty path is in a test, or in main */
	INJECTED_PAST_DRIVER = 1 << 3, /* one of those went on after the failure, and called the code that faulted */
};

/* The call that was made to fail. */
struct trace_injected {
	uint64_t key;
	uint32_t site;
	uint32_t replaced; /* the site of the block that it was to resize, or 0 */
	int32_t error;     /* errno */
	uint32_t flags;
};

enum trace_search_flag {
	SEARCH_INTERRUPTED = 1 << 0,
	SEARCH_OF_SOME_CALLS = 1 << 1, /* --calls left some out of `contexts` */
};

/* What one `leaktrace inject` has done. */
struct trace_search {
	uint64_t contexts; /* of all shards */
	uint64_t tried;    /* the next four are parts of it */
	uint64_t gave_up, timed_out, not_reached, not_repeated;
	uint64_t flags;
};

/* The stacks that pass through this node of a calling-context tree were taken while one test case ran. */
struct trace_test {
	uint32_t root;
	uint32_t reserved;
};

/* What the process may be running under, to judge by its environment. */
enum trace_runner { RUNNER_CTEST = 1 << 0, RUNNER_MESON = 1 << 1 };

enum memory_part {
	PART_HEAP,
	PART_ALLOCATOR_FREE,
	PART_MAPPINGS,
	PART_STACKS,
	PART_FILES,
	PART_LEAKTRACE,
	PART_OTHER,
	MEMORY_PARTS,
};

enum memory_limit { LIMIT_UNKNOWN, LIMIT_OF_MACHINE, LIMIT_OF_CGROUP, MEMORY_LIMITS };

/* The resident set of a running process, in bytes. The command measures it, and adds it to a snapshot. */
struct trace_memory {
	uint64_t parts[MEMORY_PARTS];
	uint64_t swapped;
	uint64_t older;                       /* of PART_OTHER: what may be from before leaktrace was attached */
	uint64_t allocator_retained;          /* what the allocator has mapped that is not resident */
	uint64_t limit, room;                 /* the nearest limit, and how much more can be used until it is reached */
	uint64_t descriptor_limit;            /* or 0 */
	uint64_t address_limit, address_room; /* RLIMIT_AS or RLIMIT_DATA, whichever leaves less; or 0 */
	uint32_t limit_kind;                  /* enum memory_limit */
	uint32_t is_attached;                 /* the blocks from before the attach are not known */
};

/* The mappings, threads or descriptors of one site that a running process has, whether or not they are findings. */
struct trace_resource_sum {
	uint32_t kind; /* enum resource_kind */
	uint32_t site; /* 0 if it is not known */
	uint64_t count;
	uint64_t bytes, resident; /* of the mappings or the threads' stacks; a file does not count as resident */
};

/* What all live blocks take, with the allocator's headers and rounding; inherited ones too. */
struct trace_occupancy {
	uint64_t in_use;
	uint64_t resident; /* of that */
	uint64_t active;   /* the resident pages that hold any of it */
};

/* The blocks of a site that keep the allocator from returning free memory next to them. */
struct trace_pin {
	uint32_t site;
	uint32_t reserved;
	struct trace_amount amount;
	uint64_t pinned;
};

/* After an attach, where blocks may have no site: those of the size that pins the most free memory. */
struct trace_pin_size {
	uint64_t size; /* usable, of each */
	uint64_t blocks, pinned;
	uint64_t module, address; /* of a global that points to one of them, as in trace_root; or 0 */
};

enum trace_pointer_flag {
	POINTER_HAS_OFFSET = 1 << 0, /* it lay in a block of the parent node, at `offset` */
	POINTER_TO_START = 1 << 1,
};

/* The pointer by which the first block of a retention node was reached. */
struct trace_pointer {
	uint32_t retention_node;
	uint32_t flags;
	uint64_t offset;
	uint64_t inherited; /* the node's blocks if a forked child inherited them: its amount is then 0 */
};

/* The Python variable through which most blocks of a retention node were reached. */
struct trace_variable {
	uint32_t retention_node;
	uint32_t reserved;
	char name[120];
};

extern const char *const leak_kind_names[LEAK_KINDS];
extern const char *const resource_kind_names[RESOURCE_KINDS];

/* These add the counts of `more` to `sum`. The ids in `sum` stay as they are. */
void trace_scope_add(struct trace_scope *sum, const struct trace_scope *more);
void trace_metric_add(struct trace_metric *sum, const struct trace_metric *more);

/* Folds `size` bytes, a multiple of 8, into a running checksum that starts at 0. */
uint64_t trace_checksum(uint64_t checksum, const void *data, size_t size);
