/*
 * The option table. The LEAKTRACE_* variables, the command's flags, --help, the man page and the completions all come
 * from it. Nothing here allocates, so the runtime may parse options inside the first malloc.
 */
#pragma once

#include "common/text.h"

#define OPTION_PREFIX "LEAKTRACE_"
#define QUARANTINE_AUTO 0xffffffffU

/* A key of INJECT has its highest bit set, so that it always has as many digits. */
enum { KEY_BITS = 48 };
#define KEY_IS_OF_IO 1ULL
/* INJECT in the first run of `leaktrace inject`. */
#define KEY_OF_NO_CALL (1ULL << KEY_BITS)

enum { STATUS_UNCHECKED = 125, MAX_DEPTH = 1024, OPTION_TEXT_LIMIT = 32768 };

/* Members of FAIL_ON and SHOW. The first four are 1 << enum leak_kind. */
enum finding {
	FINDING_DEFINITE = 1 << 0,
	FINDING_INDIRECT = 1 << 1,
	FINDING_POSSIBLE = 1 << 2,
	FINDING_REACHABLE = 1 << 3,
	FINDING_ERRORS = 1 << 4,
	FINDING_OBJECTS = 1 << 5,
	FINDING_ALL = (1 << 6) - 1,
	FINDING_AS_FAIL_ON = 1 << 6,   /* SHOW's default: see options_shown() */
	FINDING_KILLED = 1 << 7,       /* only in FAIL_ON, and no part of `all` */
	FINDING_DESCRIPTORS = 1 << 10, /* these five are in the order of enum resource_kind, and no part of `all` */
	FINDING_STREAMS = 1 << 11,
	FINDING_MAPPINGS = 1 << 12,
	FINDING_THREADS = 1 << 13,
	FINDING_CHILDREN = 1 << 14,
	FINDING_RESOURCES = 31 << 10,
};

/* The member for an enum resource_kind. */
#define FINDING_OF_RESOURCE(kind) ((unsigned)FINDING_DESCRIPTORS << (kind))

enum detail { DETAIL_TOTALS, DETAIL_SUMMARY, DETAIL_ALL };
enum guard_mode { GUARD_OFF, GUARD_OVERFLOW, GUARD_UNDERFLOW, GUARD_REDZONE };
enum guard_method { GUARD_METHOD_AUTO, GUARD_METHOD_MPROTECT };
enum allocator_choice { ALLOCATOR_AUTO, ALLOCATOR_BUILTIN, ALLOCATOR_NATIVE, ALLOCATOR_JEMALLOC };
enum unwinder { UNWINDER_FAST, UNWINDER_LIBUNWIND };
enum arguments_mode { ARGUMENTS_MASKED, ARGUMENTS_NONE, ARGUMENTS_ALL };
enum pointers { POINTERS_UNALIGNED = 1 << 0, POINTERS_TAGGED = 1 << 1 };
enum python_mode { PYTHON_OFF, PYTHON_AUTO };

enum output_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_HTML,
	FORMAT_SARIF,
	FORMAT_JUNIT,
	FORMAT_VALGRIND_XML,
	FORMAT_PPROF,
	FORMAT_FOLDED,
	FORMAT_TRACE,
	FORMAT_UNKNOWN,
};

struct size_range {
	uint64_t min, max;
};

/* Strings are NULL when unset. Lists are joined by single commas, with no blanks around and no empty item. */
struct options {
	const char *output, *dir, *suppressions, *baseline, *only, *skip, *exclude, *events, *debug_dirs, *source_root;
	const char *through;
	bool quiet, live, enabled, profile, verify_stacks, gen_suppressions, unused_suppressions, github;
	bool default_suppressions, client_requests, check_sizes;
	unsigned detail, fail_on, show, guard, guard_method, allocator, python, arguments, unwinder, pointers;
	uint64_t exit_code, max_bytes, max_blocks, max_peak, depth, sample, inject;
	uint64_t guard_pages, guard_align, guard_sample, guard_budget, quarantine;
	struct size_range guard_sizes;

	size_t strings_used;
	char strings[OPTION_TEXT_LIMIT]; /* storage for the strings above */
};

enum option_type {
	OPTION_BOOLEAN, /* bool */
	OPTION_NUMBER,  /* uint64_t */
	OPTION_POWER,   /* uint64_t, a power of two */
	OPTION_SIZE,    /* uint64_t, with a unit */
	OPTION_KEY,     /* uint64_t, in hexadecimal */
	OPTION_RANGE,   /* struct size_range */
	OPTION_CHOICE,  /* unsigned, one of `words` */
	OPTION_SET,     /* unsigned, any of `words` */
	OPTION_LIST,    /* string */
	OPTION_PATH,    /* string, made absolute */
	OPTION_PATHS,   /* list, each made absolute */
	OPTION_OUTPUTS, /* list of paths, each with a known file name ending */
};

struct option_word {
	const char *word;
	unsigned value;
};

struct option_spec {
	const char *name; /* "FAIL_ON" gives LEAKTRACE_FAIL_ON and --fail-on */
	enum option_type type;
	size_t offset;
	const char *argument; /* what help calls the value */
	const char *initial;  /* the default as a user would write it, or NULL */
	const char *help;
	const struct option_word *words; /* ends with a NULL word; for a number, names of special values */
	uint64_t min, max;               /* for numbers; a max of 0 sets no limit */
	const char *heading;             /* of the group that starts with this option, or NULL */
};

/* Ends with a NULL name. */
extern const struct option_spec option_table[];

/* The file name ending of each enum output_format. */
extern const char *const output_endings[FORMAT_UNKNOWN];

void options_init(struct options *options);

/* Finds an option by name in any letter case, with '-' or '_'. */
const struct option_spec *options_find(const char *name, size_t length);
const struct option_spec *options_named(const char *name);
const struct option_spec *options_nearest(const char *name, size_t length);

/*
 * Sets one option; a blank value restores the default. Relative paths are joined to `directory`. On failure it adds
 * the cause to `error`, worded to follow the option's name and a colon.
 */
bool options_set(struct options *options, const struct option_spec *spec, const char *value, const char *directory,
		 struct text *error);

/* Reads a list such as "definite,possible" into a set of enum finding; fails as options_set() does. */
bool options_parse_findings(const char *list, unsigned *findings, struct text *error);

/* Applies every LEAKTRACE_* variable. Adds whole lines to `messages`: warnings, and on failure the error. */
bool options_read_environment(struct options *options, char *const *environment, const char *directory,
			      struct text *messages);

/* Returns a list's next item and its length, and advances `*list`. Returns NULL at the end. */
const char *options_next_item(const char **list, size_t *length);

enum output_format options_output_format(const char *path, size_t length);

/* The findings that are listed with their stacks. */
unsigned options_shown(const struct options *options);

/* The kinds of resource that a process must track, as a set of enum finding; and those of them that it reports. */
unsigned options_tracked(const struct options *options);
unsigned options_reported(const struct options *options);

/* FAIL_ON, for what follows a failed call: unless the user has changed it, resources count too. */
unsigned options_fail_on_after_failure(const struct options *options);

/* The tracked kinds, and those that LIVE shows, which are no findings unless they are tracked. */
unsigned options_followed(const struct options *options);

/* Whether traces must hold every calling context with its counters, rather than just those with findings. */
bool options_need_profile(const struct options *options);
