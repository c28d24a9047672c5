/* monerod and its like. Methods go by their older names, which every fork of it knows. */
#include "hashcore/hex.h"
#include "proto/cryptonote_block.h"
#include "server/chain/find_facts.h"
#include "server/chain/rpc.h"
#include "server/jobs/extranonce.h"

#include <inttypes.h>

enum { TOO_HIGH = -2, WRONG_BLOB = -6, NOT_ACCEPTED = -7 };

/* A daemon that is syncing says so in a result. */
static bool is_ok(struct rpc_reply reply, struct failure *failure)
{
    const char *status = json_text_member(reply.result, "status");
    return reply.result &&
           (strcmp(status, "OK") == 0 || FAIL(failure, "its status is \"%.100s\"", status));
}

static const char *id_in(struct rpc_reply reply)
{
    return json_text_member(json_object_get(reply.result, "block_header"), "hash");
}

static bool fetch_template(struct daemon_line *line, struct block_template *form,
                           struct failure *failure)
{
    struct rpc_reply reply = rpc_call(line, failure, "getblocktemplate",
                                      "{\"wallet_address\":\"%s\",\"reserve_size\":%d}",
                                      line->pool->source.address, EXTRANONCE_BYTES);
    bool read =
        is_ok(reply, failure) && cn_template_read(form, reply.result, EXTRANONCE_BYTES, failure);
    json_decref(reply.document);
    if (read)
        hex_encode(line->tip, (const u8 *)form->header.data + CN_PREVIOUS_OFFSET, HASH_BYTES);
    return read;
}

static bool fetch(struct daemon_line *line, struct block_template *form, struct failure *failure)
{
    if (!line->tip[0])
        return fetch_template(line, form, failure);
    struct rpc_reply reply = rpc_call(line, failure, "getlastblockheader", "{}");
    bool answered = is_ok(reply, failure), moved = strcmp(id_in(reply), line->tip) != 0;
    json_decref(reply.document);
    return answered && (!moved || fetch_template(line, form, failure));
}

static enum answer submit(struct daemon_line *line, const json_t *find, struct failure *words)
{
    struct rpc_reply reply =
        rpc_call(line, words, "submitblock", "[\"%s\"]", json_text_member(find, "block"));
    bool taken = is_ok(reply, words);
    json_decref(reply.document);
    if (taken)
        failure_set(words, "OK");
    return taken                                                    ? ANSWER_TAKEN
           : reply.code == WRONG_BLOB || reply.code == NOT_ACCEPTED ? ANSWER_REFUSED
                                                                    : ANSWER_NONE;
}

static bool look_up(struct daemon_line *line, const json_t *find, enum place *place,
                    struct failure *failure)
{
    struct rpc_reply reply = rpc_call(line, failure, "getblockheaderbyheight",
                                      "{\"height\":%" PRIu64 "}", find_number(find, "height"));
    *place = is_ok(reply, failure) ? find_place(find, id_in(reply)) : PLACE_UNKNOWN;
    json_decref(reply.document);
    return *place != PLACE_UNKNOWN || reply.code == TOO_HIGH;
}

const struct daemon_kind monerod_kind = {
    fetch, submit, look_up, .zmq_topic = "json-minimal-chain_main", .tip_is_parent = true};
