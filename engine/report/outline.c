#include "report/outline.h"

#include <string.h>

/* Beside modules, more layers than this would crowd them off the page. */
#define MOST_LOOSE_LAYERS 8

/* A node of the tree in which every part of every path is still a level. */
typedef struct draft {
    int parent;
    size_t child_count;
    const char *path; /* of a module: its own is the first `path_size` bytes */
    size_t path_size;
    bool is_alone; /* nothing else lies in its net */
} draft;

typedef struct outliner {
    nns_outline *outline;
    nns_region *names, *scratch;
    NNS_LIST(draft) drafts;
    nns_names modules; /* by parent and part */
} outliner;

/* Moves `*node` to its module for one more part of the path. */
static nns_status descend(outliner *o, const char *path, const char *part, size_t size, int *node,
                          nns_error *err)
{
    const char *key = nns_region_format(o->scratch, err, "%d/%.*s", *node, (int)size, part);
    NNS_NEED(key, err);
    int child = nns_names_get(&o->modules, key);
    if (child == NNS_NONE) {
        child = (int)o->drafts.count;
        o->drafts.items[*node].child_count++;
        NNS_TRY(nns_names_set(&o->modules, o->scratch, key, child, err));
        NNS_TRY(
            NNS_APPEND(o->scratch, &o->drafts, err,
                       (draft){*node, .path = path, .path_size = (size_t)(part - path) + size}));
    }
    *node = child;
    return NNS_OK;
}

static nns_status place_layer(outliner *o, const nns_layer *layer, const char *path, nns_error *err)
{
    int node = layer->parent ? layer->parent->index : o->outline->root;
    for (const char *part = path; part && *part;) {
        size_t size = strcspn(part, "/");
        NNS_TRY(descend(o, path, part, size, &node, err));
        part += size + (part[size] == '/');
    }
    o->drafts.items[layer->index].parent = node;
    o->drafts.items[node].child_count++;
    return NNS_OK;
}

static bool is_left_out(const draft *node)
{
    return node->path && (node->child_count == 1 || node->is_alone);
}

static void prepend(nns_outline_node *nodes, int parent, int child)
{
    nodes[child].parent = parent;
    nodes[child].depth = nodes[parent].depth + 1;
    nodes[child].next_sibling = nodes[parent].first_child;
    nodes[parent].first_child = child;
    nodes[parent].child_count++;
}

/* Makes the node its parent's first child, after doing the same for that parent. */
static nns_status link_node(outliner *o, int index, nns_error *err)
{
    const draft *drafts = o->drafts.items;
    nns_outline_node *nodes = o->outline->nodes.items;
    if (index == o->outline->root || nodes[index].parent != NNS_NONE)
        return NNS_OK;
    int parent = drafts[index].parent;
    while (is_left_out(&drafts[parent]))
        parent = drafts[parent].parent;
    NNS_TRY(link_node(o, parent, err));
    prepend(nodes, parent, index);
    if (drafts[index].path)
        NNS_NEED(nodes[index].name = nns_region_format(
                     o->names, err, "%.*s", (int)drafts[index].path_size, drafts[index].path),
                 err);
    return NNS_OK;
}

static nns_status add_node(outliner *o, const char *name, nns_error *err)
{
    return NNS_APPEND(o->scratch, &o->outline->nodes, err,
                      (nns_outline_node){name, NNS_NONE, NNS_NONE, .next_sibling = NNS_NONE});
}

/* Moves the plain layers that lie beside modules into one more, which comes last. */
static nns_status gather_loose_layers(outliner *o, int parent, nns_error *err)
{
    nns_outline *outline = o->outline;
    nns_outline_node *nodes = outline->nodes.items;
    size_t loose = 0, modules = 0;
    for (int n = nodes[parent].first_child; n != NNS_NONE; n = nodes[n].next_sibling) {
        loose += !nodes[n].child_count;
        modules += n > outline->root;
    }
    if (!modules || loose <= MOST_LOOSE_LAYERS)
        return NNS_OK;
    const char *name = parent == outline->root
                           ? "(others)"
                           : nns_region_format(o->names, err, "%s/(others)", nodes[parent].name);
    NNS_NEED(name, err);
    int others = (int)outline->nodes.count;
    NNS_TRY(add_node(o, name, err));
    nodes = outline->nodes.items;
    int *kept_end = &nodes[parent].first_child, *moved_end = &nodes[others].first_child;
    for (int n = nodes[parent].first_child; n != NNS_NONE; n = nodes[n].next_sibling) {
        int **end = nodes[n].child_count ? &kept_end : &moved_end;
        **end = n;
        *end = &nodes[n].next_sibling;
        if (!nodes[n].child_count) {
            nodes[n].parent = others;
            nodes[n].depth++;
        }
    }
    *kept_end = others;
    *moved_end = NNS_NONE;
    nodes[others].parent = parent;
    nodes[others].depth = nodes[parent].depth + 1;
    nodes[others].child_count = loose;
    nodes[parent].child_count -= loose - 1;
    return NNS_OK;
}

nns_status nns_outline_build(const nns_import *import, const char *const *paths, nns_region *names,
                             nns_region *scratch, nns_outline *outline, nns_error *err)
{
    size_t count = import->layer_count;
    *outline = (nns_outline){.root = (int)count};
    outliner o = {.outline = outline, .names = names, .scratch = scratch};
    for (size_t i = 0; i <= count; i++)
        NNS_TRY(NNS_APPEND(scratch, &o.drafts, err, (draft){0}));
    for (size_t i = 0; i < count; i++)
        NNS_TRY(place_layer(&o, import->layers[i], paths[i], err));

    for (size_t i = 0; i < o.drafts.count; i++) {
        const draft *parent = &o.drafts.items[o.drafts.items[i].parent];
        o.drafts.items[i].is_alone =
            parent->child_count == 1 && (!parent->path || parent->is_alone);
        NNS_TRY(add_node(&o, i < count ? import->layers[i]->name : NULL, err));
    }
    for (size_t i = count; i-- > 0;)
        NNS_TRY(link_node(&o, (int)i, err));
    for (size_t i = 0; i < o.drafts.count; i++)
        NNS_TRY(gather_loose_layers(&o, (int)i, err));
    return NNS_OK;
}
