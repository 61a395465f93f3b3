/* What most of these programs do on the side: lose one block of 100 bytes, and use the heap without losing any. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa, unused)) static void lose_block(void)
{
	void *volatile block = malloc(100);
	block = NULL;
}

__attribute__((noipa, unused)) static void churn(size_t size)
{
	void *volatile block = malloc(size);
	assert(block);
	free(block);
}

static inline pthread_t start_thread(void *(*work)(void *))
{
	pthread_t thread;
	assert(pthread_create(&thread, NULL, work, NULL) == 0);
	return thread;
}

static inline void await_success(pid_t child)
{
	int status;
	assert(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
