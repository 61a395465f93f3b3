/* Parses and evaluates deeply nested expressions by recursive descent: stacks of hundreds of frames that rarely repeat.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { DOCUMENTS = 60, OPERANDS = 40000, DEEPEST = 400 };

struct node {
	struct node *left, *right;
	char symbol;
};

static uint32_t seed = 1;
static const char *cursor;

static uint32_t draw(uint32_t limit)
{
	seed = seed * 1664525 + 1013904223;
	return (seed >> 16) % limit;
}

static void write_document(char *text)
{
	int depth = 0;

	for (int i = 0; i < OPERANDS; i++) {
		for (; depth < DEEPEST && draw(4) == 0; depth++)
			*text++ = '(';
		*text++ = (char)('1' + draw(9));
		for (; depth > 0 && draw(4) == 0; depth--)
			*text++ = ')';
		*text++ = draw(2) ? '+' : '*';
	}
	for (*text++ = '1'; depth > 0; depth--)
		*text++ = ')';
	*text = '\0';
}

static struct node *node_new(char symbol, struct node *left, struct node *right)
{
	struct node *node = malloc(sizeof *node);

	if (!node)
		abort();
	*node = (struct node){ left, right, symbol };
	return node;
}

static struct node *parse_sum(void);

__attribute__((noinline)) static struct node *parse_operand(void)
{
	if (*cursor++ != '(')
		return node_new(cursor[-1], NULL, NULL);
	struct node *inner = parse_sum();

	cursor++;
	return inner;
}

__attribute__((noinline)) static struct node *parse_product(void)
{
	struct node *tree = parse_operand();

	while (*cursor == '*') {
		cursor++;
		tree = node_new('*', tree, parse_operand());
	}
	return tree;
}

__attribute__((noinline)) static struct node *parse_sum(void)
{
	struct node *tree = parse_product();

	while (*cursor == '+') {
		cursor++;
		tree = node_new('+', tree, parse_product());
	}
	return tree;
}

static uint64_t evaluate(const struct node *node)
{
	if (!node->left)
		return (uint64_t)(node->symbol - '0');
	uint64_t left = evaluate(node->left), right = evaluate(node->right);

	return node->symbol == '+' ? left + right : left * right;
}

static void release(struct node *node)
{
	if (!node)
		return;
	release(node->left);
	release(node->right);
	free(node);
}

int main(int argc, char **argv)
{
	long documents = argc > 1 ? strtol(argv[1], NULL, 10) : DOCUMENTS;
	static char text[8 * OPERANDS];
	struct node *recent[10] = { NULL };
	uint64_t total = 0;

	for (int i = 0; i < documents; i++) {
		write_document(text);
		cursor = text;
		release(recent[i % 10]);
		recent[i % 10] = parse_sum();
		total += evaluate(recent[i % 10]);
	}
	for (int i = 0; i < 10; i++)
		release(recent[i]);
	printf("%lu\n", total);
	return 0;
}
