/*
 * The files of this folder make one program, which uses leaktrace.h: `api CASE [COUNT]`. Each case prints what its test
 * is to compare.
 */
#pragma once

#define _GNU_SOURCE 1

#include <leaktrace.h>

#define NOINLINE __attribute__((noinline))

struct named_case {
	const char *name;
	void (*run)(void);
	struct named_case *next;
};

/* Starts a function that main() runs when the first argument is its name. */
#define CASE(function)                                                   \
	static NOINLINE void function(void);                             \
	static __attribute__((constructor)) void add_##function(void)    \
	{                                                                \
		static struct named_case self = { #function, function }; \
		add_case(&self);                                         \
	}                                                                \
	static NOINLINE void function(void)

void add_case(struct named_case *added);

extern long count;                             /* the second argument, or 1 */
extern void *volatile kept, *volatile passing; /* a root, and a place that a pointer only passes through */

void lose(size_t size);
void *lose_40(void *unused);

/* Allocates a block and frees it. */
void churn(size_t size);

/* Runs a function on a new thread, to its end. */
void on_thread(void *(*function)(void *));
