/* A Ruby extension. It makes objects, which are Ruby's to free; with a true argument it loses a block. */
#include <ruby.h>

static VALUE planted(VALUE self, VALUE leaks)
{
	void *volatile block = xmalloc(100);
	VALUE list = rb_ary_new();

	(void)self;
	for (int i = 0; i < 100; i++)
		rb_ary_push(list, rb_sprintf("%050d", i));
	if (!RTEST(leaks))
		xfree(block);
	return list;
}

void Init_gem(void)
{
	rb_define_singleton_method(rb_define_class("Planted", rb_cObject), "work", planted, 1);
}
