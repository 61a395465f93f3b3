/* A Python extension that loses blocks, with or without the GIL. It declares the little that it needs of the stable
 * ABI. */
#include <stdlib.h>

struct method {
	const char *name;
	void *(*call)(void *module, void *argument);
	int flags;
	const char *documentation;
};

struct module {
#ifdef FREE_THREADED
	long thread, local, references;
#else
	long references;
#endif
	void *base[4];
	const char *name, *documentation;
	long state_size;
	struct method *methods;
	void *hooks[4];
};

enum { TAKES_ONE_OBJECT = 8, STABLE_ABI = 3 };

void *PyModule_Create2(struct module *module, int abi);
long PyLong_AsLong(void *object);
void *PyLong_FromLong(long number);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *state);
void *PyInit_leaky_extension(void);

static void *volatile sink;

/* Several, because Python's pools keep dangling pointers that may hide the odd one. */
__attribute__((noipa)) static void lose_block(long size)
{
	for (volatile int i = 0; i < 32; i++)
		sink = malloc((size_t)size);
	sink = NULL;
}

static void *lose(void *module, void *size)
{
	lose_block(PyLong_AsLong(size));
	return PyLong_FromLong(module != NULL);
}

static void *lose_without_gil(void *module, void *argument)
{
	long size = PyLong_AsLong(argument);
	void *state = PyEval_SaveThread();

	lose_block(size);
	PyEval_RestoreThread(state);
	return PyLong_FromLong(module != NULL);
}

void *PyInit_leaky_extension(void)
{
	static struct method methods[] = { { "lose", lose, TAKES_ONE_OBJECT },
					   { "lose_without_gil", lose_without_gil, TAKES_ONE_OBJECT },
					   { 0 } };
	static struct module module = {
		.references = 1 << 10, .name = "leaky_extension", .state_size = -1, .methods = methods
	};

	return PyModule_Create2(&module, STABLE_ABI);
}
