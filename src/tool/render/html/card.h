/*
 * A card is one entry of a list on the page: a heading, and a body of sentences and stacks. All wording is chosen here
 * in the command; assets/cards.js only lays it out.
 */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/html/stacks.h"

/* The page has room for so many cards in each list. */
enum { CARD_LIMIT = 5000 };

enum tone { TONE_PLAIN, TONE_WARNING, TONE_BAD };

struct html_writer {
	const struct report *report;
	struct html_stacks *stacks;
	struct html_processes *processes;
	json_t *lists;   /* by name: {"cards", "total"} */
	GHashTable *ids; /* how often each has been given out */
};

struct card_heading {
	const char *list;
	const char *key; /* for links: the same in the next run, as far as possible */
	const char *badge;
	enum tone tone;            /* TONE_BAD for a reason why the run fails */
	const char *message;       /* may be NULL */
	const struct stack *stack; /* its origin is named; may be NULL */
	const char *figure;
};

struct card {
	struct html_writer *writer;
	json_t *value; /* the writer owns it */
};

/* Starts a list that stands for `total` things. Returns how many of them get a card. */
unsigned card_start_list(struct html_writer *writer, const char *list, unsigned total, unsigned limit);

struct card card_new(struct html_writer *writer, struct card_heading heading);

/* A few words below the heading, which show while the card is closed. */
G_GNUC_PRINTF(2, 3) void card_set_remark(struct card card, const char *format, ...);

G_GNUC_PRINTF(3, 4) void card_say(struct card card, enum tone tone, const char *format, ...);

/* Nothing is added for a NULL stack. The heading of a closed one opens it. */
G_GNUC_PRINTF(3, 4) void card_add_stack(struct card card, const struct stack *stack, const char *format, ...);
G_GNUC_PRINTF(3, 4) void card_add_closed_stack(struct card card, const struct stack *stack, const char *format, ...);

/* These take an array of strings, and release it. The heading may be NULL. */
void card_add_lines(struct card card, const char *heading, GPtrArray *lines);
void card_add_path(struct card card, GPtrArray *steps);

/* Takes an array of [name, text after the name]. */
void card_add_tests(struct card card, json_t *tests);
