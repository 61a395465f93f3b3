/* A tiny address book with two leaks, to show what a report looks like. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct contact {
	struct contact *next;
	char *name;
};

static struct contact *contact_add(struct contact *book, const char *name)
{
	struct contact *contact = malloc(sizeof *contact);

	if (!contact)
		abort();
	contact->next = book;
	contact->name = strdup(name);
	return contact;
}

static void greet(const struct contact *contact)
{
	char *greeting = NULL;

	if (asprintf(&greeting, "hello, %s", contact->name) < 0)
		abort();
	puts(greeting); /* The first leak: the greeting is never freed. */
}

static void book_free(struct contact *book)
{
	/* The second: only the first contact is freed, and the rest of the list is lost. */
	free(book->name);
	free(book);
}

int main(void)
{
	const char *names[] = { "north", "east", "south", "west", NULL };
	struct contact *book = NULL;

	for (const char **name = names; *name; name++)
		book = contact_add(book, *name);
	for (const struct contact *contact = book; contact; contact = contact->next)
		greet(contact);
	book_free(book);
	return 0;
}
