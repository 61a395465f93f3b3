/* The doubly linked lists of a thread's slabs. Only the slabs' owner may change them. */
#pragma once

#include "runtime/blocks/builtin/slab.h"

#define LINK_OF(slab, list) ((struct slab_link *)((char *)(slab) + (list)))
enum slab_list { OWNED = offsetof(struct slab, owned), PARTIAL = offsetof(struct slab, partial) };

static inline void slab_list_add(struct slab **head, struct slab *slab, enum slab_list list)
{
	*LINK_OF(slab, list) = (struct slab_link){ *head, head };
	if (*head)
		LINK_OF(*head, list)->link = &LINK_OF(slab, list)->next;
	*head = slab;
}

static inline void slab_list_remove(struct slab *slab, enum slab_list list)
{
	struct slab_link *own = LINK_OF(slab, list);

	if (own->link && (*own->link = own->next))
		LINK_OF(own->next, list)->link = own->link;
	own->link = NULL;
}
