/* A server that loads a large index, and then forks a worker for each batch of queries. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUCKETS = 1 << 19, ENTRIES = 400000, WORKERS = 16, QUERIES = 30000 };

static struct entry {
	struct entry *next;
	char *key, *value;
} * table[BUCKETS];

static char *text_of(const char *prefix, const char *middle, unsigned number)
{
	char *text;

	if (asprintf(&text, "%s%s%u", prefix, middle, number) < 0)
		abort();
	return text;
}

static struct entry **bucket_of(const char *key)
{
	uint32_t hash = 2166136261;

	while (*key)
		hash = (hash ^ (unsigned char)*key++) * 16777619;
	return &table[hash % BUCKETS];
}

static void load(void)
{
	for (unsigned i = 0; i < ENTRIES; i++) {
		struct entry *entry = malloc(sizeof *entry), **bucket;

		if (!entry)
			abort();
		entry->key = text_of("product", ":", i);
		entry->value = text_of("A description, as long as they often are, of ", entry->key, i % 97);
		bucket = bucket_of(entry->key);
		entry->next = *bucket;
		*bucket = entry;
	}
}

static size_t serve(unsigned worker)
{
	size_t sent = 0;

	for (unsigned i = 0; i < QUERIES; i++) {
		char *key = text_of("product", ":", (worker * QUERIES + i) * 7919U % (ENTRIES + ENTRIES / 10)), *reply;
		const struct entry *entry = *bucket_of(key);

		while (entry && strcmp(entry->key, key) != 0)
			entry = entry->next;
		reply = entry ? text_of("200 ", entry->value, i) : text_of("404 ", key, i);
		sent += strlen(reply);
		free(reply);
		free(key);
	}
	return sent;
}

int main(void)
{
	load();
	for (unsigned worker = 0; worker < WORKERS; worker++) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			printf("worker %u sent %zu bytes\n", worker, serve(worker));
			exit(0);
		}
		if (child < 0 || waitpid(child, &status, 0) != child || status)
			return 1;
	}
	return 0;
}
