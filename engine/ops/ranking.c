#include "ops/ranking.h"

#include <math.h>
#include <string.h>

#define SIGN_BIT (UINT64_C(1) << 63)

uint64_t nns_order_key(const nns_tensor *tensor, int64_t index)
{
    if (!nns_dtype_is_float(tensor->dtype)) {
        uint64_t bits = (uint64_t)nns_tensor_integer(tensor, index);
        return tensor->dtype == NNS_UINT64 ? bits : bits ^ SIGN_BIT;
    }
    double real = nns_tensor_real(tensor, index);
    if (isnan(real))
        return UINT64_MAX;
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return real < 0 ? ~bits : bits | SIGN_BIT;
}

void nns_ranking_space(nns_tensor *space, int64_t capacity)
{
    space->dtype = NNS_INT64;
    space->shape = (nns_shape){2, {capacity, sizeof(nns_ranked) / sizeof(int64_t)}};
}

nns_ranking nns_ranking_start(const nns_tensor *space)
{
    return (nns_ranking){.items = space->data, .capacity = space->shape.dims[0]};
}

static bool precedes(const nns_ranking *ranking, nns_ranked a, nns_ranked b)
{
    if (a.key != b.key)
        return a.key < b.key;
    int order = ranking->compare ? ranking->compare(ranking->context, a.index, b.index) : 0;
    return order ? order < 0 : a.index < b.index;
}

/* The first `count` items are a heap whose root comes last in the order. This replaces the root. */
static void replace_root(nns_ranking *ranking, int64_t count, nns_ranked item)
{
    nns_ranked *items = ranking->items;
    int64_t at = 0;
    for (int64_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && precedes(ranking, items[child], items[child + 1]);
        if (!precedes(ranking, item, items[child]))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

void nns_ranking_offer(nns_ranking *ranking, uint64_t key, int64_t index)
{
    nns_ranked item = {key, index}, *items = ranking->items;
    if (ranking->count < ranking->capacity) {
        int64_t at = ranking->count++;
        for (; at > 0 && precedes(ranking, items[(at - 1) / 2], item); at = (at - 1) / 2)
            items[at] = items[(at - 1) / 2];
        items[at] = item;
    } else if (ranking->count && precedes(ranking, item, items[0])) {
        replace_root(ranking, ranking->count, item);
    }
}

void nns_ranking_finish(nns_ranking *ranking)
{
    for (int64_t last = ranking->count - 1; last > 0; last--) {
        nns_ranked displaced = ranking->items[last];
        ranking->items[last] = ranking->items[0];
        replace_root(ranking, last, displaced);
    }
}
