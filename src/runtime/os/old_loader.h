/* The part of loader.h that glibc's loader does not offer before 2.35. Others ask through loader.h. */
#pragma once

#include "runtime/os/loader.h"

/* Fails if the loader's insides are not as expected. */
bool old_loader_start(void);
/* Forgets the searches of the threads that a fork has left behind. */
void old_loader_restart_in_child(void);
struct loaded_object old_loader_find(uintptr_t address);
const struct link_map *old_loader_namespace(size_t number);
