#include "proto/v1_stratum.h"

#include "hashcore/queue.h"

#include <string.h>

const char v1_not_subscribed[] = "Not subscribed";

static const char version_rolling[] = "version-rolling";

bool v1_read_word(const json_t *value, u32 *word)
{
    u8 bytes[4] = {0};
    bool read = json_hex(value, bytes, sizeof bytes);
    *word = load32_be(bytes);
    return read;
}

static const char *read_submit(struct v1_request *request, const json_t *params)
{
    size_t count = json_array_size(params);
    request->user = json_string_value(json_array_get(params, 0));
    if (count < 5 || count > 6 || !request->user || !json_is_string(json_array_get(params, 1)))
        return "params must be worker, job id, extranonce2, ntime, nonce and perhaps version bits";
    request->submit.job_id = stratum_read_id(json_array_get(params, 1));
    if (!json_hex(json_array_get(params, 2), request->submit.extranonce2, V1_EXTRANONCE2_BYTES))
        return "extranonce2 must be 16 hex digits";
    if (!v1_read_word(json_array_get(params, 3), &request->submit.time))
        return "ntime must be 8 hex digits";
    if (!v1_read_word(json_array_get(params, 4), &request->submit.nonce))
        return "nonce must be 8 hex digits";
    request->submit.rolls_version = count == 6;
    if (count == 6 && !v1_read_word(json_array_get(params, 5), &request->submit.version_bits))
        return "version bits must be 8 hex digits";
    return NULL;
}

static const char *read_authorize(struct v1_request *request, const json_t *params)
{
    const char *password = json_string_value(json_array_get(params, 1));
    request->user = json_string_value(json_array_get(params, 0));
    if (!request->user)
        return "params must be a name and a password";
    return login_parse(&request->login, request->user, password ? password : "", "");
}

static const char *read_configure(struct v1_request *request, const json_t *params)
{
    const json_t *names = json_array_get(params, 0), *name;
    const json_t *mask = json_object_get(json_array_get(params, 1), V1_MASK_KEY);
    size_t i;
    request->configure.asks_for_rolling = false;
    json_array_foreach (names, i, name) {
        if (!json_is_string(name))
            return "extension names must be strings";
        request->configure.asks_for_rolling |=
            strcmp(json_string_value(name), version_rolling) == 0;
    }
    request->configure.mask = UINT32_MAX;
    if (mask && !v1_read_word(mask, &request->configure.mask))
        return "version-rolling.mask must be 8 hex digits";
    request->configure.mask &= V1_ROLLABLE_VERSION_BITS;
    return json_is_array(names) ? NULL : "params must start with a list of extensions";
}

static const char *read_suggestion(struct v1_request *request, const json_t *params)
{
    double number = json_number_value(json_array_get(params, 0));
    if (number <= 0)
        return "params must be a difficulty above 0";
    request->suggestion = work_of_double(number);
    return NULL;
}

void v1_parse_request(struct v1_request *request, const struct envelope *envelope)
{
    static const struct {
        const char *name;
        enum v1_method method;
        const char *(*read)(struct v1_request *, const json_t *params);
    } methods[] = {
        {"mining.submit", V1_SUBMIT, read_submit},
        {"mining.subscribe", V1_SUBSCRIBE, NULL},
        {"mining.authorize", V1_AUTHORIZE, read_authorize},
        {"mining.extranonce.subscribe", V1_EXTRANONCE_SUBSCRIBE, NULL},
        {"mining.configure", V1_CONFIGURE, read_configure},
        {"mining.suggest_difficulty", V1_SUGGEST_DIFFICULTY, read_suggestion},
    };
    request->user = NULL;
    request->method = envelope->method ? V1_UNKNOWN_METHOD : V1_JUNK;
    request->problem =
        envelope->method ? "unknown method; this port speaks Stratum V1" : envelope->problem;
    for (size_t i = 0; envelope->method && i < COUNT_OF(methods); i++) {
        if (strcmp(envelope->method, methods[i].name) == 0) {
            request->method = methods[i].method;
            request->problem = methods[i].read ? methods[i].read(request, envelope->params) : NULL;
            return;
        }
    }
}

void v1_write_word(struct buffer *out, const char *before, u32 word)
{
    u8 bytes[4];
    store_be(bytes, word, sizeof bytes);
    buffer_add_text(out, before);
    buffer_add_hex(out, bytes, sizeof bytes);
}

void v1_subscribe_result(struct buffer *out, u64 session_id,
                         const u8 extranonce1[V1_EXTRANONCE1_BYTES])
{
    stratum_write_id(out, "[[[\"mining.set_difficulty\",\"", session_id);
    stratum_write_id(out, "\"],[\"mining.notify\",\"", session_id);
    buffer_add_text(out, "\"]],\"");
    buffer_add_hex(out, extranonce1, V1_EXTRANONCE1_BYTES);
    buffer_printf(out, "\",%d]", V1_EXTRANONCE2_BYTES);
}

void v1_configure_result(struct buffer *out, const struct envelope *envelope, u32 mask)
{
    json_t *result = json_object(), *name;
    size_t i;
    json_array_foreach (json_array_get(envelope->params, 0), i, name) {
        bool rolling = strcmp(json_string_value(name), version_rolling) == 0;
        json_object_set_new(result, json_string_value(name), json_boolean(rolling));
        if (rolling)
            json_object_set_new(result, V1_MASK_KEY, json_sprintf("%08x", mask));
    }
    json_append(out, result);
    json_decref(result);
}

static void write_start(struct buffer *out, const struct request_id *id)
{
    buffer_add_text(out, "{\"id\":");
    buffer_add_text(out, id->json);
    buffer_add_text(out, ",\"result\":");
}

void v1_write_result(struct buffer *out, const struct request_id *id, const char *result)
{
    write_start(out, id);
    buffer_add_text(out, result);
    buffer_add_text(out, ",\"error\":null}\n");
}

void v1_write_verdict(struct buffer *out, const struct request_id *id, enum verdict verdict,
                      const char *detail)
{
    static const char *const errors[VERDICT_COUNT] = {
        [VERDICT_MALFORMED] = "20,\"Malformed request",
        [VERDICT_UNAUTHORIZED] = "24,\"Unauthorized worker",
        [VERDICT_UNKNOWN_JOB] = "21,\"Job not found",
        [VERDICT_STALE] = "21,\"Stale job",
        [VERDICT_DUPLICATE] = "22,\"Duplicate share",
        [VERDICT_LOW_DIFFICULTY] = "23,\"Low difficulty share",
        [VERDICT_BAD_HASH] = "20,\"Bad hash",
        [VERDICT_BUSY] = "20,\"Server busy",
    };
    if (verdict == VERDICT_ACCEPTED) {
        v1_write_result(out, id, "true");
        return;
    }
    write_start(out, id);
    buffer_add_text(out, "false,\"error\":[");
    buffer_add_text(out, detail == v1_not_subscribed ? "25,\"" : errors[verdict]);
    if (detail)
        buffer_printf(out, "%s%s", detail == v1_not_subscribed ? "" : ": ", detail);
    buffer_add_text(out, "\",null]}\n");
}

void v1_swap_previous(u8 to[HASH_BYTES], const u8 from[HASH_BYTES])
{
    for (unsigned i = 0; i < HASH_BYTES; i++)
        to[i] = from[i ^ 3];
}

void v1_notify_make(struct v1_notify *notify, const struct block_template *block)
{
    const u8 *coinbase = (const u8 *)block->transaction.data;
    size_t after = block->reserved_offset + V1_RESERVED_BYTES;
    u8 previous[HASH_BYTES];
    v1_swap_previous(previous, (const u8 *)block->header.data + V1_PREVIOUS);
    *notify = (struct v1_notify){0};
    struct buffer *out = &notify->before_salt;
    buffer_add_text(out, "\",\"");
    buffer_add_hex(out, previous, sizeof previous);
    buffer_add_text(out, "\",\"");
    buffer_add_hex(out, coinbase, block->reserved_offset);

    out = &notify->after_salt;
    buffer_add_text(out, "\",\"");
    buffer_add_hex(out, coinbase + after, block->transaction.size - after);
    buffer_add_text(out, "\",[");
    for (size_t at = 0; at + HASH_BYTES <= block->branches.size; at += HASH_BYTES) {
        buffer_add_text(out, at ? ",\"" : "\"");
        buffer_add_hex(out, (const u8 *)block->branches.data + at, HASH_BYTES);
        buffer_add_text(out, "\"");
    }
    v1_write_word(out, "],\"", v1_header_field(block, V1_VERSION));
    v1_write_word(out, "\",\"", v1_header_field(block, V1_BITS));
    v1_write_word(out, "\",\"", v1_header_field(block, V1_TIME));
}

void v1_notify_free(struct v1_notify *notify)
{
    buffer_free(&notify->before_salt);
    buffer_free(&notify->after_salt);
}

void v1_write_notify(struct buffer *out, const struct v1_notify *notify, u64 job_id,
                     const u8 salt[V1_SALT_BYTES], bool clean)
{
    stratum_write_id(out, "{\"id\":null,\"method\":\"mining.notify\",\"params\":[\"", job_id);
    buffer_add(out, notify->before_salt.data, notify->before_salt.size);
    buffer_add_hex(out, salt, V1_SALT_BYTES);
    buffer_add(out, notify->after_salt.data, notify->after_salt.size);
    buffer_add_text(out, clean ? "\",true]}\n" : "\",false]}\n");
}

void v1_write_difficulty(struct buffer *out, struct work difficulty)
{
    buffer_add_text(out, "{\"id\":null,\"method\":\"mining.set_difficulty\",\"params\":[");
    work_format(out, difficulty);
    buffer_add_text(out, "]}\n");
}

void v1_write_reconnect(struct buffer *out, const char *host, unsigned port)
{
    buffer_add_text(out, "{\"id\":null,\"method\":\"client.reconnect\",\"params\":");
    json_t *params = host ? json_pack("[sii]", host, port, 0) : json_array();
    json_append(out, params);
    json_decref(params);
    buffer_add_text(out, "}\n");
}
