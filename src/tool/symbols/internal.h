/* The parts of `struct symbols` that only the files of this folder use. */
#pragma once

#include "tool/symbols/debug_info.h"
#include "tool/symbols/symbol_table.h"

/* Each opens or reads on first use. */
struct module_file *symbols_file_of(struct symbols *symbols, const struct module *module);
struct symbol_table *symbols_table_of(struct symbols *symbols, const struct module *module);
struct debug_info *symbols_debug_info_of(struct symbols *symbols, const struct module *module);

/* Every struct module so far. */
const GPtrArray *symbols_modules(const struct symbols *symbols);

/* Copies an array of struct frame. */
struct frames *symbols_pack_frames(const GArray *frames);
