/* bitcoind and its like. */
#include "proto/v1_block.h"
#include "server/chain/find_facts.h"
#include "server/chain/rpc.h"

#include <inttypes.h>

enum { OUT_OF_RANGE = -8, UNDECODABLE = -22 };

/* Adds the script to `script`, unless that is NULL. */
static bool validate(struct daemon_line *line, const char *address, bool *valid,
                     struct buffer *script, struct failure *failure)
{
    struct rpc_reply reply = rpc_call(line, failure, "validateaddress", "[\"%s\"]", address);
    const json_t *verdict = json_object_get(reply.result, "isvalid");
    bool answered = reply.result &&
                    (json_is_boolean(verdict) || FAIL(failure, "validateaddress gave no isvalid"));
    *valid = json_is_true(verdict) &&
             (!script || (json_add_hex(script, json_object_get(reply.result, "scriptPubKey")) &&
                          script->size));
    json_decref(reply.document);
    return answered;
}

static bool check_address(struct daemon_line *line, const char *address, bool *valid,
                          struct failure *failure)
{
    return validate(line, address, valid, NULL, failure);
}

static bool know_payee(struct daemon_line *line, struct failure *failure)
{
    bool valid;
    if (line->payee.size ||
        (validate(line, line->pool->source.address, &valid, &line->payee, failure) &&
         (valid || FAIL(failure, "source.address is not one that it can pay a block's reward to"))))
        return true;
    line->payee.size = 0;
    return false;
}

/* Litecoin demands both rules, and other daemons pass over those that they do not know. */
static bool fetch_template(struct daemon_line *line, struct block_template *form,
                           struct failure *failure)
{
    if (!know_payee(line, failure))
        return false;
    struct rpc_reply reply =
        rpc_call(line, failure, "getblocktemplate", "[{\"rules\":[\"segwit\",\"mweb\"]}]");
    bool read = reply.result &&
                v1_template_build(form, reply.result, span_of_buffer(&line->payee), failure);
    if (read)
        snprintf(line->tip, sizeof line->tip, "%s",
                 json_text_member(reply.result, "previousblockhash"));
    json_decref(reply.document);
    return read;
}

static bool fetch(struct daemon_line *line, struct block_template *form, struct failure *failure)
{
    if (!line->tip[0])
        return fetch_template(line, form, failure);
    struct rpc_reply reply = rpc_call(line, failure, "getbestblockhash", "[]");
    const char *tip = json_string_value(reply.result);
    bool moved = !tip || strcmp(tip, line->tip) != 0;
    json_decref(reply.document);
    return reply.result && (!moved || fetch_template(line, form, failure));
}

/* BIP 22: null, or a reason. Some reasons mean that it has the block, though perhaps not as its
 * tip, and one that it must catch up first. */
static enum answer answer_of(const char *reason)
{
    if (!reason || strcmp(reason, "duplicate") == 0 || strstr(reason, "inconclusive"))
        return ANSWER_TAKEN;
    return strcmp(reason, "prev-blk-not-found") == 0 ? ANSWER_NONE : ANSWER_REFUSED;
}

static enum answer submit(struct daemon_line *line, const json_t *find, struct failure *words)
{
    struct rpc_reply reply =
        rpc_call(line, words, "submitblock", "[\"%s\"]", json_text_member(find, "block"));
    enum answer answer = reply.code == UNDECODABLE ? ANSWER_REFUSED : ANSWER_NONE;
    const char *reason = json_string_value(reply.result);
    if (reason || json_is_null(reply.result) || json_is_true(reply.result)) {
        answer = answer_of(reason);
        failure_set(words, "%s", reason ? reason : "OK");
    } else if (reply.result) {
        failure_set(words, "its result is neither null nor a reason");
    }
    json_decref(reply.document);
    return answer;
}

static bool look_up(struct daemon_line *line, const json_t *find, enum place *place,
                    struct failure *failure)
{
    struct rpc_reply reply =
        rpc_call(line, failure, "getblockhash", "[%" PRIu64 "]", find_number(find, "height"));
    *place = find_place(find, json_string_value(reply.result));
    json_decref(reply.document);
    return *place != PLACE_UNKNOWN || reply.code == OUT_OF_RANGE;
}

const struct daemon_kind bitcoind_kind = {
    fetch, submit, look_up, check_address, .zmq_topic = "hashblock", .tip_is_parent = true};
