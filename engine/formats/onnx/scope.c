/* PyTorch's Dynamo exporter keeps a node's module in its metadata, and not in its name. */
#include "formats/onnx/model.h"

#include <string.h>

enum {
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2
};

/* What the exporter's own passes write for the nodes that they add. */
#define NO_MODULE "_empty_nn_module_stack"

/* From "['', 'net', 'net.layer.0', 'relu_3']", whose last is the node itself, to "net/layer.0". */
static void write_path(const char *list, char *path)
{
    char *end = path, *before_last = path;
    const char *outer = "";
    size_t outer_size = 0;
    for (const char *open, *close; (open = strchr(list, '\'')) && (close = strchr(open + 1, '\''));
         list = close + 1) {
        const char *name = open + 1;
        size_t size = (size_t)(close - name);
        bool is_within =
            size > outer_size && name[outer_size] == '.' && memcmp(name, outer, outer_size) == 0;
        size_t known = is_within ? outer_size + 1 : 0;
        before_last = end;
        if (end > path)
            *end++ = '/';
        end = mempcpy(end, name + known, size - known);
        outer = name;
        outer_size = size;
    }
    *before_last = '\0';
}

const char *nns_onnx_read_scope(nns_proto entry)
{
    static const char wanted[] = "pkg.torch.onnx.name_scopes";
    bool is_wanted = false;
    while (nns_proto_next(&entry)) {
        if (entry.field == ENTRY_KEY) {
            size_t size;
            const uint8_t *key = nns_proto_bytes(&entry, &size);
            is_wanted = size == strlen(wanted) && memcmp(key, wanted, size) == 0;
        } else if (entry.field == ENTRY_VALUE && is_wanted) {
            const char *list = nns_proto_text(&entry);
            char *path = nns_region_string(entry.region, list, entry.err);
            if (!path || strstr(list, NO_MODULE))
                return NULL;
            write_path(list, path);
            return path;
        }
    }
    return NULL;
}
