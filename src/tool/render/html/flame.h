/*
 * One tree of calls for all flame graphs, by function, and the bytes that end in each of its nodes. From these
 * assets/flame_tree.js makes the graph of any measure and process, either way up.
 */
#pragma once

#include "tool/model/breakdown.h"
#include "tool/render/json/values.h"

struct html_flame *html_flame_new(const struct model *model);

/* Returns {"labels", "nodes", "sites"}, the last for all processes if there are several; frees the rest. */
json_t *html_flame_finish(struct html_flame *flame);

/* The node in which a stack ends. */
unsigned html_flame_node(struct html_flame *flame, const struct stack *stack);

/* The node for stacks that are not listed one by one: those with this one's marked frame, or for NULL any. */
unsigned html_flame_rest(struct html_flame *flame, const struct stack *stack);

/* Takes struct process_site. Gives the node and the leaked, live, peak and allocated bytes of each, in one array. */
json_t *html_flame_sites(struct html_flame *flame, const GArray *sites);
