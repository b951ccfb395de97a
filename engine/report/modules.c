#include "report/modules.h"

#include <string.h>

nns_status nns_index_writers(const nns_import *import, nns_region *region, nns_names *writers,
                             nns_error *err)
{
    for (size_t i = 0; i < import->layer_count; i++) {
        const nns_layer *layer = import->layers[i];
        for (size_t j = 0; j < layer->output_count; j++)
            if (layer->outputs[j].value)
                NNS_TRY(nns_names_set(writers, region, layer->outputs[j].value, (int)i, err));
    }
    return NNS_OK;
}

int nns_writer_of(const nns_names *writers, const nns_layer_operand *operand)
{
    return operand->value ? nns_names_get(writers, operand->value) : NNS_NONE;
}

typedef struct stretch {
    const char *start; /* NULL if there is none */
    size_t size;
} stretch;

/* TFLite joins the names of fused operators with ";". */
static stretch folder_of(const char *name)
{
    const char *slash = name ? memrchr(name, '/', strcspn(name, ";")) : NULL;
    return slash ? (stretch){name, (size_t)(slash - name)} : (stretch){0};
}

static stretch stated_path(const nns_layer *layer)
{
    if (layer->scope)
        return (stretch){layer->scope, strlen(layer->scope)};
    stretch path = folder_of(layer->name);
    return path.start || !layer->output_count ? path : folder_of(layer->outputs[0].declared.name);
}

/* Without empty parts, and without those past the deepest level. */
static const char *copy_path(stretch path, nns_region *region, nns_error *err)
{
    char *copy = NNS_NEW(region, char, path.size + 1, err);
    size_t size = 0, depth = 0;
    for (size_t i = 0; copy && i < path.size; i++) {
        if (path.start[i] == '/')
            continue;
        if (size && path.start[i - 1] == '/') {
            if (++depth == NNS_MAX_MODULE_DEPTH)
                break;
            copy[size++] = '/';
        }
        copy[size++] = path.start[i];
    }
    return copy;
}

/* What tools add to an export has no path. It joins what made its input, or else its first reader.
 */
static nns_status adopt(const nns_import *import, const char **paths, nns_region *scratch,
                        nns_error *err)
{
    nns_names writers = {0};
    NNS_TRY(nns_index_writers(import, scratch, &writers, err));
    bool *is_settled = NNS_NEW(scratch, bool, import->layer_count, err);
    NNS_NEED(is_settled, err);
    for (size_t i = 0; i < import->layer_count; i++) {
        for (size_t j = 0; j < import->layers[i]->input_count && !paths[i]; j++) {
            int writer = nns_writer_of(&writers, &import->layers[i]->inputs[j]);
            paths[i] = writer == NNS_NONE ? NULL : paths[writer];
        }
        is_settled[i] = paths[i] != NULL;
    }
    for (size_t i = import->layer_count; i-- > 0;) {
        for (size_t j = 0; j < import->layers[i]->input_count; j++) {
            int writer = nns_writer_of(&writers, &import->layers[i]->inputs[j]);
            if (writer != NNS_NONE && !is_settled[writer])
                paths[writer] = paths[i];
        }
    }
    return NNS_OK;
}

static nns_status find_own(const nns_import *import, nns_region *region, const char **found,
                           nns_error *err)
{
    size_t count = import->layer_count, stated = 0;
    for (size_t i = 0; i < count; i++) {
        stretch path = stated_path(import->layers[i]);
        if (path.start)
            NNS_NEED(found[i] = copy_path(path, region, err), err);
        stated += path.start != NULL;
    }
    /* Where few names have a path, those say nothing of the rest. */
    if (stated < count && 2 * stated >= count) {
        nns_region scratch = {.budget = region->budget};
        nns_status status = adopt(import, found, &scratch, err);
        nns_region_free(&scratch);
        NNS_TRY(status);
    }
    for (size_t i = 0; i < count; i++)
        found[i] = found[i] && found[i][0] ? found[i] : NULL;
    return NNS_OK;
}

/* A network's steps lie in no module, and each part has those that it has alone. */
static nns_status find_all(const nns_import *import, nns_region *region, const char **found,
                           nns_error *err)
{
    if (!import->depth)
        return find_own(import, region, found, err);
    for (size_t i = 0; i < import->layer_count; i++) {
        const nns_import *part = import->layers[i]->part;
        if (part)
            NNS_TRY(find_all(part, region, found + i + 1, err));
        i += part ? part->layer_count : 0;
    }
    return NNS_OK;
}

nns_status nns_find_modules(const nns_import *import, nns_region *region, const char ***paths,
                            nns_error *err)
{
    NNS_NEED(*paths = NNS_NEW(region, const char *, import->layer_count, err), err);
    return find_all(import, region, *paths, err);
}
