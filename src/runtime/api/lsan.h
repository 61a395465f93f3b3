/* LeakSanitizer's interface, for programs that were written for it. */
#pragma once

#include "runtime/report/findings.h"

EXPORT void __lsan_disable(void);
EXPORT void __lsan_enable(void);
EXPORT void __lsan_ignore_object(const void *address);
EXPORT void __lsan_register_root_region(const void *start, size_t size);
EXPORT void __lsan_unregister_root_region(const void *start, size_t size);
EXPORT void __lsan_do_leak_check(void);
EXPORT int __lsan_do_recoverable_leak_check(void);

/* Asks the program's hooks. They are its own code, so call this while its other threads still run. */
void lsan_prepare(struct findings *findings);

void lsan_restart_in_child(void);
