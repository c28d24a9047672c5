/* Compiled once as it is and, on x86, once more with SHA-NI. */
#include "hashcore/host.h"

#include "hashcore/algo.h"
#include "hashcore/header/stages.h"

/* The items have one work, or none. */
INLINE void hash_together(struct hash_item *const *items, u32 ways, struct scrypt_block *scratchpad)
{
    u32 headers[SHA256_WAYS][HEADER_WORDS];
    u8 hashes[SHA256_WAYS][HASH_BYTES];
    if (items[0]->work) {
        share_pointer shares[SHA256_WAYS];
        for (u32 way = 0; way < ways; way++)
            shares[way] = items[way]->share;
        build_headers(headers, items[0]->work, shares, ways);
    } else {
        for (u32 way = 0; way < ways; way++)
            for (u32 i = 0; i < HEADER_WORDS; i++)
                headers[way][i] = load32_be(items[way]->input + 4 * i);
    }
    hash_headers(items[0]->algo->pow, whirlpool_row, scratchpad, headers, hashes, ways);
    for (u32 way = 0; way < ways; way++) {
        __builtin_memcpy(items[way]->hash, hashes[way], HASH_BYTES);
        items[way]->meets_target = hash_meets_target(hashes[way], items[way]->target);
    }
}

void HOST_FUNCTION(const struct queue *items)
{
    struct scrypt_block scratchpad[SCRYPT_BLOCKS];
    for (struct link *link = items->first; link;) {
        struct hash_item *together[SHA256_WAYS];
        u32 ways = 0;
        do {
            together[ways++] = item_of(link);
            link = link->next;
        } while (ways < SHA256_WAYS && link && item_of(link)->work == together[0]->work);
        UNROLL
        for (u32 constant = 1; constant <= SHA256_WAYS; constant++)
            if (ways == constant)
                hash_together(together, constant, scratchpad);
    }
}
