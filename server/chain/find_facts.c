#include "server/chain/find_facts.h"

#include "proto/cryptonote_block.h"
#include "proto/memory.h"
#include "proto/v1_block.h"
#include "server/jobs/extranonce.h"

#include <inttypes.h>
#include <strings.h>

static json_t *hex_of(const void *bytes, size_t size)
{
    struct buffer text = {0};
    buffer_add_hex(&text, bytes, size);
    json_t *string = json_stringn_nocheck(text.data, text.size);
    buffer_free(&text);
    return string;
}

json_t *find_facts_make(const struct solution *solution)
{
    const struct block *block = solution->block;
    const struct block_template *form = &block->form;
    struct solved_block solved;
    u8 hash[HASH_BYTES];
    memcpy(hash, solution->hash, HASH_BYTES);
    if (block->work) {
        v1_solve(&solved, form, solution->extranonce, solution->version, solution->time,
                 solution->nonce);
        v1_reverse(hash);
    } else {
        cn_solve(&solved, form, solution->extranonce, EXTRANONCE_BYTES, solution->nonce);
    }
    const char *bytes = solved.bytes.data;
    bool is_whole = form->other_transactions || !form->branches.size;
    json_t *find = json_pack(
        "{so so ss ss so so so so so so so ss* so*}", "id", hex_of(solved.id, HASH_BYTES), "height",
        json_sprintf("%" PRIu64, form->height), "miner", solution->miner, "worker",
        solution->worker, "time", json_sprintf("%" PRIu64, solution->unix_milliseconds), "hash",
        hex_of(hash, HASH_BYTES), "difficulty", json_sprintf("%.15g", block_difficulty(block)),
        "reward", json_sprintf("%" PRIu64, form->reward), "header",
        hex_of(bytes, solved.header_size), "transaction",
        hex_of(bytes + solved.transaction_offset, solved.transaction_size), "transaction_id",
        hex_of(solved.transaction_id, HASH_BYTES), "job", form->name[0] ? form->name : NULL,
        "block", is_whole ? hex_of(bytes, solved.bytes.size) : NULL);
    buffer_free(&solved.bytes);
    return must_have(find);
}

bool find_facts_are_whole(const json_t *find)
{
    u8 id[HASH_BYTES];
    u128 height;
    const char *block = json_text_member(find, "block");
    return json_hex(json_object_get(find, "id"), id, sizeof id) &&
           json_whole(json_object_get(find, "height"), &height) && height < HEIGHT_MAX &&
           !block[strspn(block, "0123456789abcdef")];
}

u64 find_number(const json_t *find, const char *key)
{
    u128 number;
    return json_whole(json_object_get(find, key), &number) ? (u64)number : 0;
}

enum place find_place(const json_t *find, const char *id)
{
    if (!id || strlen(id) != 2 * (size_t)HASH_BYTES)
        return PLACE_UNKNOWN;
    return strcasecmp(id, json_text_member(find, "id")) == 0 ||
                   strcasecmp(id, json_text_member(find, "hash")) == 0
               ? PLACE_OURS
               : PLACE_RIVAL;
}
