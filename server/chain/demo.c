/* A generated chain that grows by one block whenever it is asked. */
#include "proto/cryptonote_block.h"
#include "proto/v1_block.h"
#include "proto/wide_target.h"
#include "server/base/process.h"
#include "server/chain/find_facts.h"
#include "server/jobs/extranonce.h"

enum { REMEMBERED = 4 * CONFIRMATIONS_MAX, SEED_BLOCKS = 2048, SEED_NOTICE_BLOCKS = 64 };
#define BITS_OUT_OF_REACH 0x17030000

struct chain {
    _Atomic u64 first_height, height;
    _Atomic u64 winners[REMEMBERED]; /* by height, a mark of the pool's block; or 0 */
};

static u64 mark_of(const json_t *find)
{
    u8 id[HASH_BYTES];
    json_hex(json_object_get(find, "id"), id, sizeof id);
    return load64_le(id + 24) | 1;
}

static void generate_v1(struct block_template *form, const struct pool_config *pool, u64 height,
                        const u8 *noise)
{
    u32 bits = BITS_OUT_OF_REACH;
    if (work_units(pool->source.network_difficulty)) {
        u8 target[HASH_BYTES];
        v1_target(target, pool->source.network_difficulty, pool->algo->multiplier);
        bits = v1_bits_of_target(target);
    }
    v1_template_generate(form, height, (u32)time(NULL), bits, noise);
}

static void generate_cryptonote(struct block_template *form, const struct pool_config *pool,
                                u64 height, const u8 *noise)
{
    /* The nonce is where miners expect it only if the time takes five bytes. */
    u64 earliest = (u64)1 << 28, now = (u64)time(NULL);
    cn_template_generate(form, height, now > earliest ? now : earliest, noise, EXTRANONCE_BYTES);
    u128 difficulty = pool->source.network_difficulty.whole;
    cn_network_target(form->target, difficulty ? difficulty : (u128)1 << 80);
    form->has_seed = true;
    form->has_next_seed = height % SEED_BLOCKS >= SEED_BLOCKS - SEED_NOTICE_BLOCKS;
    store_le(form->seed, height / SEED_BLOCKS, 8);
    store_le(form->next_seed, height / SEED_BLOCKS + 1, 8);
}

static bool fetch(struct daemon_line *line, struct block_template *form, struct failure *failure)
{
    (void)failure;
    struct chain *chain = line->shared;
    /* Rounds go by height, so a chain with blocks in reach starts above its earlier runs. */
    if (!chain->first_height)
        chain->first_height =
            work_units(line->pool->source.network_difficulty) ? unix_microseconds() / 1000 : 1;
    u64 height = chain->height ? chain->height + 1 : chain->first_height;
    chain->winners[height % REMEMBERED] = 0;
    chain->height = height;

    u8 noise[1 + V1_GENERATED_BRANCHES][HASH_BYTES];
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        random_bytes(noise[i], HASH_BYTES);
    (line->pool->algo->family == FAMILY_HEADER ? generate_v1 : generate_cryptonote)(
        form, line->pool, height, (const u8 *)noise);
    return true;
}

static enum answer submit(struct daemon_line *line, const json_t *find, struct failure *words)
{
    struct chain *chain = line->shared;
    u64 height = find_number(find, "height"), none = 0;
    if (height == chain->height)
        atomic_compare_exchange_strong(&chain->winners[height % REMEMBERED], &none, mark_of(find));
    failure_set(words, "OK");
    return ANSWER_TAKEN;
}

/* An earlier run's chain is gone, and its blocks with it. */
static bool look_up(struct daemon_line *line, const json_t *find, enum place *place,
                    struct failure *failure)
{
    (void)failure;
    struct chain *chain = line->shared;
    bool won = chain->winners[find_number(find, "height") % REMEMBERED] == mark_of(find);
    *place = won ? PLACE_OURS : PLACE_RIVAL;
    return true;
}

const struct daemon_kind demo_kind = {fetch, submit, look_up, .shared_size = sizeof(struct chain)};
