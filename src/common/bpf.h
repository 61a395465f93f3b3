/* An interpreter for the part of classic BPF that seccomp accepts. */
#pragma once

#include <linux/filter.h>
#include <stddef.h>
#include <stdint.h>

/* Returns the program's result for this input. The kernel must have validated the program. */
uint32_t bpf_run(const struct sock_filter *program, size_t length, const void *input, size_t size);
