/*
 * Turns addresses into functions and source lines. Nothing is opened or read before the first lookup that needs it.
 * Modules, frames and their strings belong to the `struct symbols`; equal strings are the same pointer.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct symbols;

/* One build of an executable or library, however many processes loaded it. */
struct module {
	const char *path;
	const char *name;     /* the path's last part */
	const char *build_id; /* hexadecimal, or NULL */
	bool system;          /* it lies in one of the system's directories */
	bool is_python;       /* CPython itself, or a module of its standard library; it counts as the system's */
	bool is_packaged;     /* pip or conda installed it: it is the user's only where it has source lines */
	bool is_virtual;      /* the vDSO: there is no file */
	bool own_library;     /* a shared library that is not the system's */
	bool was_unloaded;    /* by some process */
	uint64_t last_used;   /* ns since 1970; without a build id, a file written later counts as changed */
	struct module_file *file;
};

enum language { LANGUAGE_UNKNOWN, LANGUAGE_C, LANGUAGE_CPP, LANGUAGE_RUST, LANGUAGE_PYTHON, LANGUAGES };

/* The names used in reports; NULL for LANGUAGE_UNKNOWN. */
extern const char *const language_names[LANGUAGES];

/* Whatever is unknown is NULL or 0. */
struct frame {
	const char *function; /* demangled, with its parameters */
	const char *name;     /* the same without parameters and return type */
	const char *linkage;  /* mangled */
	const char *alias;    /* another name that the symbol table or the debug information has for it */
	const char *file;
	unsigned line;
	enum language language;
	const struct module *module;
	uint64_t offset; /* the address in the module's file */
	bool inlined;    /* into the next frame */
	bool tail_call;  /* it left the stack by jumping to its callee, and was recovered from debug information */
	bool system;     /* code of the system's libraries or headers, rather than the user's own */
};

struct frames {
	unsigned count;
	struct frame frame[]; /* innermost first */
};

/* `debug_directories` is a comma list of further places for debug files, or NULL. */
struct symbols *symbols_new(const char *debug_directories);
void symbols_free(struct symbols *symbols);

const char *symbols_intern(struct symbols *symbols, const char *string);
struct module *symbols_module(struct symbols *symbols, const char *path, const uint8_t *build_id, size_t build_id_size);

/* Returns the frames at an address, at least one. The result is not cached, and the caller frees it. */
struct frames *symbols_lookup(struct symbols *symbols, const struct module *module, uint64_t address, bool is_return);

/* The global variable that covers an address, demangled, or NULL. */
const char *symbols_variable(struct symbols *symbols, const struct module *module, uint64_t address);

/* Whether a return address may lie in the few instructions at the file's entry point; true if the file is gone. */
bool symbols_may_be_entry(struct symbols *symbols, const struct module *module, uint64_t address);

/* Notices about the files that lookups so far have found changed or missing. */
const GPtrArray *symbols_notices(const struct symbols *symbols);

/* Whether a path lies in /bin, /sbin, /lib..., or /usr outside /usr/local. */
bool symbols_is_system_path(const char *path);

/* Whether a source file is one of the system's headers or libraries. */
bool symbols_is_system_source(const char *path);
