#include "ir/sources.h"

bool *nns_find_sources(const nns_graph *graph, const int *values, size_t count, nns_region *region,
                       nns_error *err)
{
    bool *is_source = NNS_NEW(region, bool, graph->nodes.count + graph->values.count, err);
    if (!is_source)
        return NULL;
    bool *needed = is_source + graph->nodes.count;
    for (size_t i = 0; i < count; i++)
        needed[values[i]] = true;
    for (size_t n = graph->nodes.count; n-- > 0;) {
        const nns_node *node = &graph->nodes.items[n];
        for (int i = 0; i < node->output_count; i++)
            is_source[n] |= needed[node->outputs[i]];
        for (int i = 0; i < node->input_count && is_source[n]; i++)
            if (node->inputs[i] != NNS_NONE)
                needed[node->inputs[i]] = true;
    }
    return is_source;
}
