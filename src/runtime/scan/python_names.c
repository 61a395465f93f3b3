#include "runtime/scan/python_names.h"

#include "runtime/os/fault.h"
#include "runtime/unwind/python/variables.h"

/* Longer chains of attributes, as in a linked list, keep their start. */
enum { MOST_ATTRIBUTES = 3, LONGEST_CHAIN = 16 };

/* An id is the position in the vector, plus 1. A block that a root points to has a blank one, to be filled in later. */
struct name {
	struct python_variable variable;
	uint32_t parent; /* for an attribute */
	uint32_t depth;
	uintptr_t owner; /* the block, while a better name may turn up */
};

/* Boyer and Moore's majority vote. */
struct vote {
	uint32_t name, lead;
};

static struct name *name_at(const struct python_names *self, uint32_t id)
{
	return (struct name *)self->names.items + id - 1;
}

static uint32_t id_of(struct python_names *self, struct python_variable variable, uint32_t holder)
{
	uint32_t parent = variable.kind == PYTHON_ATTRIBUTE ? holder : 0;
	uint32_t depth = parent ? name_at(self, parent)->depth + 1 : 0;

	if (!variable.name || depth > MOST_ATTRIBUTES || (variable.kind == PYTHON_ATTRIBUTE && !parent))
		return holder;
	uint64_t key = (hash_word(variable.name) + hash_word(variable.scope + parent) * 3) | 1;
	uint32_t id = (uint32_t)map_get(&self->by_parts, key);
	struct name *name = id ? NULL : VECTOR_PUSH(&self->names, struct name);

	if (name) {
		*name = (struct name){ variable, parent, depth };
		map_put(&self->by_parts, key, id = (uint32_t)self->names.count);
	}
	return id;
}

static void cast_vote(struct python_names *self, retention_id node, uint32_t name)
{
	while (self->votes.count < node) {
		struct vote *added = VECTOR_PUSH(&self->votes, struct vote);

		if (!added)
			return;
		*added = (struct vote){ 0 };
	}
	struct vote *vote = (struct vote *)self->votes.items + node - 1;

	vote->name = vote->lead ? vote->name : name;
	vote->lead = vote->name == name ? vote->lead + 1 : vote->lead - 1;
}

/* Under its address plus 1, a block that has the values of attributes is listed with their keys. */
void python_names_add(struct python_names *self, const struct block *block, retention_id node,
		      const struct block *holder, uintptr_t place)
{
	uint64_t held = holder ? map_get(&self->by_block, holder->address) : 0;
	uintptr_t keys = holder ? map_get(&self->by_block, holder->address | 1) : 0, next_keys = 0;
	uint32_t name = id_of(self, python_variable_at(holder, keys, place, block, &next_keys), (uint32_t)held);
	struct name *blank = name || holder ? NULL : VECTOR_PUSH(&self->names, struct name);

	if (blank) {
		*blank = (struct name){ .owner = block->address };
		name = (uint32_t)self->names.count;
	}
	if (name)
		map_put(&self->by_block, block->address, name);
	if (name && next_keys)
		map_put(&self->by_block, block->address | 1, next_keys);
	if (node)
		cast_vote(self, node, name);
}

void python_names_add_again(struct python_names *self, const struct block *block, const struct block_index *index,
			    uintptr_t place)
{
	uint32_t id = (uint32_t)map_get(&self->by_block, block->address);
	struct block holder;
	uintptr_t unused = 0;

	if (!id || name_at(self, id)->owner != block->address || !block_index_find(index, place, &holder))
		return;
	struct python_variable variable =
		python_variable_at(&holder, map_get(&self->by_block, holder.address | 1), place, block, &unused);
	uint32_t parent = (uint32_t)map_get(&self->by_block, holder.address);

	if (variable.name && variable.kind != PYTHON_ATTRIBUTE)
		*name_at(self, id) = (struct name){ variable };
	/* A holder without a name may be an old copy of the keys, in a free list. */
	else if (variable.name && parent)
		*name_at(self, id) =
			(struct name){ variable, parent, .owner = name_at(self, parent)->owner ? block->address : 0 };
	/* Until a variable turns up, it stands for its holder's name. */
	else if (parent != id && !name_at(self, id)->parent)
		name_at(self, id)->parent = parent;
}

struct spelling {
	const struct python_names *names;
	uint32_t id;
	struct text text;
};

static void spell(void *data)
{
	struct spelling *spelling = data;
	const struct name *chain[LONGEST_CHAIN];
	size_t count = 0;

	for (uint32_t id = spelling->id; id && count < COUNT_OF(chain); id = chain[count++]->parent)
		chain[count] = name_at(spelling->names, id);
	if (!count || chain[count - 1]->parent || !chain[count - 1]->variable.name)
		return;
	while (count--)
		if (chain[count]->variable.name)
			python_variable_spell(&chain[count]->variable, &spelling->text);
}

void python_names_conclude(struct python_names *self, struct retention *retention)
{
	for (size_t i = 0; i < self->votes.count; i++) {
		struct trace_variable variable = { (uint32_t)i + 1 };
		struct spelling spelling = { self, ((const struct vote *)self->votes.items)[i].name,
					     TEXT_OVER(variable.name) };
		struct trace_variable *added = spelling.id && !fault_try(spell, &spelling) && *variable.name
						       ? VECTOR_PUSH(&retention->variables, struct trace_variable)
						       : NULL;

		if (added)
			*added = variable;
	}
	vector_free(&self->names);
	vector_free(&self->votes);
	map_free(&self->by_block);
	map_free(&self->by_parts);
}
