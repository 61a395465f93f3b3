/*
 * What the runtime uses of Linux after 4.18 and of glibc after 2.28, for building with their headers. The numbers are
 * the same on x86-64 and arm64. Whether the system has any of it shows only at run time.
 */
#pragma once

#include "common/newer_system_calls.h"

#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/types.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef SECCOMP_FILTER_FLAG_NEW_LISTENER
#define SECCOMP_FILTER_FLAG_NEW_LISTENER (1UL << 3)
#endif

#if __GLIBC_PREREQ(2, 34)
#include <linux/close_range.h>
#else
#define CLOSE_RANGE_UNSHARE (1U << 1)
int close_range(unsigned fd, unsigned max_fd, int flags);
void closefrom(int lowfd);
int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags);
pid_t _Fork(void);
#endif
