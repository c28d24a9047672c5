#include "hashcore/header/work.h"

#include "hashcore/primitives/sha256.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static void load_hash_words(u32 words[8], const u8 *bytes)
{
    for (u32 i = 0; i < 8; i++)
        words[i] = load32_be(bytes + 4 * i);
}

struct header_work *header_work_new(const struct header_parts *parts)
{
    static _Atomic u64 serials;
    if (parts->coinbase_size > COINBASE_MAX || parts->branch_count > BRANCHES_MAX ||
        parts->extranonce_size > EXTRANONCE_MAX ||
        (u64)parts->extranonce_offset + parts->extranonce_size > parts->coinbase_size)
        return NULL;
    u32 skipped = parts->extranonce_offset / 64, blocks = sha256_block_count(parts->coinbase_size);
    u32 size = (u32)sizeof(struct header_work) + 64 * (blocks - skipped) + 32 * parts->branch_count;
    struct header_work *work = malloc(size);
    if (!work)
        return NULL;
    *work = (struct header_work){
        .serial = ++serials,
        .size = size,
        .extranonce_offset = parts->extranonce_offset % 64,
        .extranonce_size = parts->extranonce_size,
        .tail_blocks = blocks - skipped,
        .branch_count = parts->branch_count,
        .bits = swap32(parts->bits),
    };
    load_hash_words(work->previous_block, parts->previous_block);
    sha256_start(work->midstate);
    u32 *following = (u32 *)(work + 1);
    for (u32 index = 0; index < blocks; index++) {
        sha256_block(following, index, parts->coinbase, parts->coinbase_size);
        if (index < skipped)
            sha256_compress(&work->midstate, (u32(*)[16])following, 1);
        else
            following += 16;
    }
    for (u32 i = 0; i < parts->branch_count; i++)
        load_hash_words(following + 8 * i, parts->branches + 32 * i);
    return work;
}

struct header_share header_share_make(const struct header_work *work, const u8 *extranonce,
                                      u32 version, u32 time, u32 nonce)
{
    struct header_share share = {
        .version = swap32(version), .time = swap32(time), .nonce = swap32(nonce)};
    u8 lined_up[4 * EXTRANONCE_WORDS] = {0};
    memcpy(lined_up + work->extranonce_offset % 4, extranonce, work->extranonce_size);
    for (u32 i = 0; i < EXTRANONCE_WORDS; i++)
        share.extranonce[i] = load32_be(lined_up + 4 * i);
    return share;
}
