/* Shows a GTK 3 window. It declares what it calls, so it needs only the library and not its headers. */
#include <stdlib.h>

void gtk_init(int *count, char ***arguments);
void *gtk_window_new(int type);
void *gtk_label_new(const char *text);
void gtk_container_add(void *container, void *widget);
void gtk_widget_show_all(void *widget);
void gtk_widget_destroy(void *widget);

static void *volatile label;

__attribute__((noipa)) static void planted(void)
{
	for (int i = 0; i < 10; i++)
		label = gtk_label_new("lost");
	label = NULL;
}

int main(void)
{
	gtk_init(NULL, NULL);
	void *window = gtk_window_new(0);

	gtk_container_add(window, gtk_label_new("shown"));
	gtk_widget_show_all(window);
	gtk_widget_destroy(window);
	if (getenv("LEAK"))
		planted();
	return 0;
}
