#include "tool/model/loss.h"

void loss_free(struct loss *loss)
{
	g_free(loss->text);
	g_ptr_array_unref(loss->notes);
	g_free(loss->expression);
	g_free(loss->member);
	g_free(loss->own_stack);
	g_free(loss);
}
