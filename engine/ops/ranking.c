#include "ops/ranking.h"

#include "ops/rules.h"

#include <math.h>
#include <string.h>

#define SIGN_BIT (UINT64_C(1) << 63)

static uint64_t key_of_real(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    /* Without a branch on the sign, which no predictor could guess. */
    return isnan(real) ? UINT64_MAX : (bits | SIGN_BIT) ^ -(uint64_t)(real < 0);
}

/* At most NNS_CHUNK. */
static void read_keys(const nns_tensor *tensor, int64_t first, int64_t stride, int64_t count,
                      uint64_t *keys)
{
    if (nns_dtype_is_float(tensor->dtype)) {
        double reals[NNS_CHUNK];
        nns_tensor_read_reals(tensor, first, stride, count, reals);
        for (int64_t i = 0; i < count; i++)
            keys[i] = key_of_real(reals[i]);
        return;
    }
    nns_tensor_read_integers(tensor, first, stride, count, (int64_t *)keys);
    for (int64_t i = 0; i < count && tensor->dtype != NNS_UINT64; i++)
        keys[i] ^= SIGN_BIT;
}

uint64_t nns_order_key(const nns_tensor *tensor, int64_t index)
{
    uint64_t key;
    read_keys(tensor, index, 0, 1, &key);
    return key;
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

void nns_ranking_offer_line(nns_ranking *ranking, const nns_tensor *tensor, int64_t first,
                            int64_t stride, int64_t count, bool descending)
{
    uint64_t keys[NNS_CHUNK], flip = descending ? UINT64_MAX : 0;
    for (int64_t done = 0; done < count; done += NNS_CHUNK) {
        int64_t chunk = nns_min(NNS_CHUNK, count - done);
        read_keys(tensor, first + done * stride, stride, chunk, keys);
        bool is_full = ranking->count && ranking->count == ranking->capacity;
        uint64_t worst = is_full ? ranking->items[0].key : UINT64_MAX;
        for (int64_t i = 0; i < chunk; i++)
            if ((keys[i] ^ flip) <= worst)
                nns_ranking_offer(ranking, keys[i] ^ flip, done + i);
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
