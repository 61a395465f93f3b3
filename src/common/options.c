/* The options themselves, and what follows from their values. options_parse.c reads them. */
#include "common/options.h"

#include <string.h>

static const struct option_word details[] = {
	{ "totals", DETAIL_TOTALS }, { "summary", DETAIL_SUMMARY }, { "all", DETAIL_ALL }, { NULL }
};

/* FAIL_ON takes all of these words, and SHOW those after the first. */
static const struct option_word gated_findings[] = {
	{ "killed", FINDING_KILLED },
	{ "definite", FINDING_DEFINITE },
	{ "indirect", FINDING_INDIRECT },
	{ "possible", FINDING_POSSIBLE },
	{ "reachable", FINDING_REACHABLE },
	{ "errors", FINDING_ERRORS },
	{ "objects", FINDING_OBJECTS },
	{ "descriptors", FINDING_DESCRIPTORS },
	{ "streams", FINDING_STREAMS },
	{ "mappings", FINDING_MAPPINGS },
	{ "threads", FINDING_THREADS },
	{ "children", FINDING_CHILDREN },
	{ "resources", FINDING_RESOURCES },
	{ "all", FINDING_ALL },
	{ "none", 0 },
	{ NULL },
};
static const struct option_word guards[] = {
	{ "off", GUARD_OFF },         { "overflow", GUARD_OVERFLOW }, { "underflow", GUARD_UNDERFLOW },
	{ "redzone", GUARD_REDZONE }, { "on", GUARD_OVERFLOW },       { NULL },
};

static const struct option_word guard_methods[] = { { "auto", GUARD_METHOD_AUTO },
						    { "mprotect", GUARD_METHOD_MPROTECT },
						    { NULL } };

static const struct option_word allocators[] = { { "auto", ALLOCATOR_AUTO },
						 { "builtin", ALLOCATOR_BUILTIN },
						 { "native", ALLOCATOR_NATIVE },
						 { "jemalloc", ALLOCATOR_JEMALLOC },
						 { NULL } };

static const struct option_word unwinders[] = { { "fast", UNWINDER_FAST },
						{ "libunwind", UNWINDER_LIBUNWIND },
						{ NULL } };

static const struct option_word pythons[] = {
	{ "auto", PYTHON_AUTO }, { "on", PYTHON_AUTO }, { "off", PYTHON_OFF }, { NULL }
};

static const struct option_word arguments[] = {
	{ "masked", ARGUMENTS_MASKED }, { "none", ARGUMENTS_NONE }, { "all", ARGUMENTS_ALL }, { NULL }
};
static const struct option_word pointers[] = {
	{ "aligned", 0 }, { "unaligned", POINTERS_UNALIGNED }, { "tagged", POINTERS_TAGGED }, { NULL }
};
static const struct option_word quarantines[] = { { "auto", QUARANTINE_AUTO }, { NULL } };
static const struct option_word no_limit[] = { { "none", 0 }, { NULL } };

#define AT(field) offsetof(struct options, field)

const struct option_spec option_table[] = {
	{ "FAIL_ON", OPTION_SET, AT(fail_on), "KINDS", "definite,indirect,errors",
	  "What fails the gate. The word resources stands for descriptors, streams, mappings, threads and children. "
	  "With killed, a gated process that was killed or still runs makes the run unchecked. all includes none of "
	  "these.",
	  gated_findings, .heading = "What fails the gate" },
	{ "MAX_BYTES", OPTION_SIZE, AT(max_bytes), "SIZE", "0", "Leaked bytes tolerated before the gate fails." },
	{ "MAX_BLOCKS", OPTION_NUMBER, AT(max_blocks), "COUNT", "0", "Leaked blocks tolerated before the gate fails." },
	{ "MAX_PEAK", OPTION_SIZE, AT(max_peak), "SIZE", "none", "Fail when a process's live heap ever passed this.",
	  no_limit },
	{ "ONLY", OPTION_LIST, AT(only), "GLOBS", NULL,
	  "Gate only processes whose executable's name or path matches." },
	{ "SKIP", OPTION_LIST, AT(skip), "GLOBS", NULL,
	  "Do not gate processes whose executable's name or path matches." },
	{ "THROUGH", OPTION_LIST, AT(through), "GLOBS", NULL,
	  "Gate only leaks that have a frame in a library or executable whose name or path matches." },
	{ "EXIT_CODE", OPTION_NUMBER, AT(exit_code), "STATUS", "23",
	  "Exit status when the gate fails; 0 keeps the program's own.", NULL, 0, 255 },

	{ "BASELINE", OPTION_PATH, AT(baseline), "FILE", NULL, "Known leaks: only new or grown ones fail the gate.",
	  .heading = "Known leaks" },
	{ "SUPPRESSIONS", OPTION_PATHS, AT(suppressions), "FILES", NULL,
	  "Suppression files, in LeakSanitizer's or Valgrind's syntax." },
	{ "DEFAULT_SUPPRESSIONS", OPTION_BOOLEAN, AT(default_suppressions), NULL, "on",
	  "Suppress the leaks that the JVM, Ruby, fontconfig and a few others have by themselves." },
	{ "GEN_SUPPRESSIONS", OPTION_BOOLEAN, AT(gen_suppressions), NULL, "off",
	  "Print a ready-to-paste suppression for everything that is listed." },
	{ "UNUSED_SUPPRESSIONS", OPTION_BOOLEAN, AT(unused_suppressions), NULL, "off",
	  "List the suppressions that matched nothing." },

	{ "OUTPUT", OPTION_OUTPUTS, AT(output), "FILES", NULL,
	  "Also write the report to these files. The ending picks the format: .txt .json .html .sarif .junit.xml .xml "
	  "(Valgrind's) .pb.gz (pprof) .folded .trace. %p is the process id and %e the executable's name.",
	  .heading = "Reports" },
	{ "DIR", OPTION_PATH, AT(dir), "DIRECTORY", NULL, "Keep each process's .trace in this directory." },
	{ "QUIET", OPTION_BOOLEAN, AT(quiet), NULL, "off", "Print nothing when the gate passes and nothing crashed." },
	{ "DETAIL", OPTION_CHOICE, AT(detail), "LEVEL", "summary", "How much the text report says.", details },
	{ "SHOW", OPTION_SET, AT(show), "KINDS", NULL,
	  "What is listed with stacks. Unless set: whatever fails the gate, and possible leaks. Resources are tracked "
	  "only if this or FAIL_ON names them.",
	  gated_findings + 1 },
	{ "GITHUB", OPTION_BOOLEAN, AT(github), NULL, "on",
	  "In GitHub Actions, annotate the source lines and add to the step summary." },
	{ "ARGUMENTS", OPTION_CHOICE, AT(arguments), "MODE", "masked",
	  "Command lines in traces and reports: with secrets hidden, just the program's name, or whole.", arguments },

	{ "DEPTH", OPTION_NUMBER, AT(depth), "FRAMES", "64", "Frames kept of each stack.", NULL, 1, MAX_DEPTH,
	  .heading = "Stacks and names" },
	{ "EXCLUDE", OPTION_LIST, AT(exclude), "SUBSTRINGS", NULL, "Fold matching functions out of stacks and trees." },
	{ "DEBUG_DIRS", OPTION_PATHS, AT(debug_dirs), "DIRECTORIES", NULL,
	  "More places to look for debug files and for copies of the binaries, by build id or name." },
	{ "SOURCE_ROOT", OPTION_PATH, AT(source_root), "DIRECTORY", NULL,
	  "Source files are named relative to this. Unless set: the CI's checkout, or the enclosing Git repository." },
	{ "PYTHON", OPTION_CHOICE, AT(python), "MODE", "auto", "Show Python functions in stacks.", pythons },
	{ "UNWINDER", OPTION_CHOICE, AT(unwinder), "NAME", "fast",
	  "Who takes the stacks. libunwind is slower, but follows generated code that keeps a frame pointer.",
	  unwinders },
	{ "VERIFY_STACKS", OPTION_BOOLEAN, AT(verify_stacks), NULL, "off",
	  "Compare every stack with libunwind's own walk. Slow; a difference makes the result unchecked." },

	{ "GUARD", OPTION_CHOICE, AT(guard), "KIND", "off",
	  "Put an inaccessible page after (overflow) or before (underflow) each block, or canaries around it "
	  "(redzone).",
	  guards, .heading = "Overflows and use after free" },
	{ "GUARD_SAMPLE", OPTION_NUMBER, AT(guard_sample), "N", "1", "Guard one block in N, at random.", NULL, 1,
	  1000000000 },
	{ "GUARD_SIZES", OPTION_RANGE, AT(guard_sizes), "MIN-MAX", "all", "Guard only blocks of these sizes." },
	{ "GUARD_ALIGN", OPTION_POWER, AT(guard_align), "BYTES", "16",
	  "Alignment of guarded blocks; 1 puts the last byte against the guard.", NULL, 1, 4096 },
	{ "GUARD_PAGES", OPTION_NUMBER, AT(guard_pages), "PAGES", "1", "Size of each guard.", NULL, 1, 1024 },
	{ "GUARD_BUDGET", OPTION_SIZE, AT(guard_budget), "SIZE", NULL,
	  "Memory that guards may add; further blocks go unguarded. Unless set: half of the machine's memory." },
	{ "GUARD_METHOD", OPTION_CHOICE, AT(guard_method), "METHOD", "auto",
	  "How pages are made inaccessible; auto uses the kernel's guard regions where it has them.", guard_methods },
	{ "QUARANTINE", OPTION_SIZE, AT(quarantine), "SIZE", "auto",
	  "Freed memory that is not used again at once. With guard pages, auto is 256M.", quarantines },

	{ "LIVE", OPTION_BOOLEAN, AT(live), NULL, "off",
	  "Allow top, watch, snapshot and check; the profile survives SIGKILL.", .heading = "Profiles and services" },
	{ "PROFILE", OPTION_BOOLEAN, AT(profile), NULL, "off",
	  "Count allocations by calling context. Whatever needs the counts turns this on by itself." },
	{ "SAMPLE", OPTION_SIZE, AT(sample), "SIZE", "0",
	  "Take a stack once per this many bytes on average; 0 takes every stack.", NULL, 0, 1ULL << 40 },
	{ "EVENTS", OPTION_PATH, AT(events), "FILE", NULL, "Write every event to this CSV file; takes %p and %e." },

	{ "ALLOCATOR", OPTION_CHOICE, AT(allocator), "NAME", "auto",
	  "Who serves the blocks: leaktrace's heap, the program's own allocator, or the system's jemalloc. auto is "
	  "builtin, but native under LIVE, after attach, and where the program brings or tunes an allocator.",
	  allocators, .heading = "How the program is checked" },
	{ "POINTERS", OPTION_SET, AT(pointers), "KINDS", "aligned",
	  "What keeps a block alive: also a pointer at any address, or one with tags in its top 16 or low 4 bits.",
	  pointers },
	{ "CLIENT_REQUESTS", OPTION_BOOLEAN, AT(client_requests), NULL, "off",
	  "Answer Valgrind's client requests. Valgrind's flags turn this on." },
	{ "CHECK_SIZES", OPTION_BOOLEAN, AT(check_sizes), NULL, "off",
	  "Report the sizes and alignments that Valgrind objects to. It is on where leaktrace stands in for "
	  "valgrind." },
	{ "ENABLED", OPTION_BOOLEAN, AT(enabled), NULL, "on", "When off, start paused until leaktrace_enable()." },
	{ "INJECT", OPTION_KEY, AT(inject), "KEY", NULL,
	  "Fail the call that has this key, as leaktrace inject prints it, once in each process." },
	{ NULL },
};

const char *const output_endings[FORMAT_UNKNOWN] = {
	[FORMAT_TEXT] = ".txt",    [FORMAT_JSON] = ".json",       [FORMAT_HTML] = ".html",
	[FORMAT_SARIF] = ".sarif", [FORMAT_JUNIT] = ".junit.xml", [FORMAT_VALGRIND_XML] = ".xml",
	[FORMAT_PPROF] = ".pb.gz", [FORMAT_FOLDED] = ".folded",   [FORMAT_TRACE] = ".trace",
};

const char *options_next_item(const char **list, size_t *length)
{
	const char *item = *list;

	if (!item || !*item)
		return NULL;
	const char *comma = strchr(item, ',');

	*length = comma ? (size_t)(comma - item) : strlen(item);
	*list = item + *length + (comma != NULL);
	return item;
}

unsigned options_shown(const struct options *options)
{
	if (options->show != FINDING_AS_FAIL_ON)
		return options->show;
	return (options->fail_on & (FINDING_ALL | FINDING_RESOURCES)) | FINDING_POSSIBLE;
}

/* A stream's descriptor is no finding of its own, so neither kind can be judged without the other. */
unsigned options_reported(const struct options *options)
{
	bool fails_a_call = options->inject && options->inject != KEY_OF_NO_CALL;
	unsigned kinds = fails_a_call ? FINDING_RESOURCES : (options->fail_on | options->show) & FINDING_RESOURCES;

	return kinds & (FINDING_DESCRIPTORS | FINDING_STREAMS) ? kinds | FINDING_DESCRIPTORS | FINDING_STREAMS : kinds;
}

unsigned options_tracked(const struct options *options)
{
	return options->inject ? FINDING_RESOURCES : options_reported(options);
}

unsigned options_fail_on_after_failure(const struct options *options)
{
	bool is_default = options->fail_on == (FINDING_DEFINITE | FINDING_INDIRECT | FINDING_ERRORS);

	return options->fail_on | (is_default ? FINDING_RESOURCES : 0);
}

unsigned options_followed(const struct options *options)
{
	unsigned shown_live = FINDING_DESCRIPTORS | FINDING_STREAMS | FINDING_MAPPINGS | FINDING_THREADS;

	return options_tracked(options) | (options->live ? shown_live : 0);
}

bool options_need_profile(const struct options *options)
{
	const char *list = options->output;
	size_t length = 0;

	for (const char *path; (path = options_next_item(&list, &length));) {
		enum output_format format = options_output_format(path, length);

		if (format == FORMAT_HTML || format == FORMAT_PPROF || format == FORMAT_FOLDED ||
		    format == FORMAT_TRACE)
			return true;
	}
	return options->profile || options->dir;
}
