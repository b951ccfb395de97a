#include "support/unit.h"

#include "base/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#define BLOCK_BYTES ((size_t)1 << 20)

static bool is_mapped(char *page)
{
    unsigned char resident;
    return mincore(page, 1, &resident) == 0;
}

/* As weights are packed: each into a block a little larger, before its own is freed. */
START_TEST(freed_blocks_serve_larger_ones)
{
    enum {
        BLOCKS = 100
    };
    const size_t packed_bytes = BLOCK_BYTES + (size_t)getpagesize();
    nns_stock stock = {0};
    char *blocks[BLOCKS], *highest = NULL;
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = nns_stock_take(&stock, BLOCK_BYTES);
    char *lowest = blocks[0];
    for (int i = 0; i < BLOCKS; i++) {
        char *packed = nns_stock_take(&stock, packed_bytes);
        nns_stock_give_back(&stock, blocks[i], BLOCK_BYTES);
        blocks[i] = packed;
        highest = packed > highest ? packed : highest;
    }
    ck_assert_uint_le((size_t)(highest - lowest), (BLOCKS + 8) * BLOCK_BYTES);
    nns_stock_close(&stock);
    for (int i = 0; i < BLOCKS; i++)
        nns_stock_give_back(NULL, blocks[i], packed_bytes);
}
END_TEST

/* More gaps than the stock can list. */
START_TEST(closing_keeps_what_is_taken_and_nothing_else)
{
    enum {
        BLOCKS = 4 * NNS_MAX_GAPS
    };
    nns_stock stock = {0};
    char *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = nns_stock_take(&stock, 1);
        blocks[i][0] = (char)(i / 2);
    }
    for (int i = 1; i < BLOCKS; i += 2)
        nns_stock_give_back(&stock, blocks[i], 1);
    nns_stock_close(&stock);
    for (int i = 0; i < BLOCKS; i += 2) {
        ck_assert_int_eq(blocks[i][0], i / 2);
        nns_stock_give_back(NULL, blocks[i], 1);
        ck_assert(!is_mapped(blocks[i]) && !is_mapped(blocks[i + 1]));
    }
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("pages", (const TTest *[]){freed_blocks_serve_larger_ones,
                                               closing_keeps_what_is_taken_and_nothing_else, NULL});
}
