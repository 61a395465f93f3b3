#include "runtime/unwind/python/layout.h"

/* scripts/test-pythons checks each row against a real interpreter. */
/* clang-format off */
static const struct python_layout layouts[] = {
	/*                          thread      cframe    frame             code                      text    locals */
	{ 10, ACTIVATION_PER_FRAME, 24, 48,     -1,  8,   24, 32, 96,  0,   112, 104, 40, 120,   0,   48, 72 },
	{ 11, ACTIVATION_FLAGGED,    0, 56,      8, 16,   48, 32, 56, 68,   128, 112, 72, 136, 184,   48, 72,   72 },
	{ 12, ACTIVATION_SHIM,       0, 56,      0,  0,    8,  0, 56, 70,   128, 112, 68, 136, 192,   40, 56,   72 },
	{ 13, ACTIVATION_SHIM,      72,  0,     -1,  0,    8,  0, 56, 70,   128, 112, 68, 136, 200,   40, 56,   72 },
	{ 14, ACTIVATION_SHIM,      72,  0,     -1,  0,    8,  0, 56, 74,   128, 112, 68, 136, 208,   40, 56,   80 },
	{ 15, ACTIVATION_SHIM,      72,  0,     -1,  0,    8,  0, 56, 74,   128, 112, 68, 136, 208,   40, 56,   80 },
	/* Free-threaded builds. */
	{ 13, ACTIVATION_SHIM,      72,  0,     -1,  0,    8,  0, 56, 70,   144, 128, 84, 152, 216,   56, 72,    0, true },
	{ 14, ACTIVATION_SHIM,      72,  0,     -1,  0,    8,  0, 56, 78,   144, 128, 84, 152, 232,   56, 72,    0, true, 224 },
	{ 15, ACTIVATION_SHIM,      72,  0,     -1,  0,    8,  0, 56, 78,   144, 128, 84, 152, 232,   56, 72,    0, true, 224 },
};
/* clang-format on */

const struct python_layout *python_layout_of(unsigned minor, bool is_free_threaded)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].minor == minor && layouts[i].is_free_threaded == is_free_threaded)
			return &layouts[i];
	return NULL;
}
