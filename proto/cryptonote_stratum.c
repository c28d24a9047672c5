#include "proto/cryptonote_stratum.h"

#include "hashcore/hex.h"
#include "proto/wide_target.h"

#include <string.h>

/* xmrig reconnects on "Unauthenticated" and "Invalid job id", and stays for the others. */
static const char *const wordings[VERDICT_COUNT] = {
    [VERDICT_MALFORMED] = "Malformed request", [VERDICT_UNAUTHORIZED] = "Unauthenticated",
    [VERDICT_UNKNOWN_JOB] = "Invalid job id",  [VERDICT_STALE] = "Block expired",
    [VERDICT_DUPLICATE] = "Duplicate share",   [VERDICT_LOW_DIFFICULTY] = "Low difficulty share",
    [VERDICT_BAD_HASH] = "Bad hash",           [VERDICT_BUSY] = "Server busy",
};

static bool offers(const json_t *list, const struct algo *algo)
{
    size_t i;
    const json_t *name;
    json_array_foreach (list, i, name)
        if (json_is_string(name) && algo_find(json_string_value(name)) == algo)
            return true;
    return json_array_size(list) == 0;
}

static const char *read_login(struct cn_request *request, const json_t *params,
                              const struct algo *algo)
{
    const char *name = json_string_value(json_object_get(params, "login"));
    if (!name)
        return "params.login must be a string";
    request->offers_algo = offers(json_object_get(params, "algo"), algo);
    return login_parse(&request->login, name, json_text_member(params, "pass"),
                       json_text_member(params, "rigid"));
}

static const char *read_submit(struct cn_request *request, const json_t *params)
{
    if (!json_is_string(json_object_get(params, "job_id")))
        return "params.job_id must be a string";
    if (!json_hex(json_object_get(params, "nonce"), request->nonce, sizeof request->nonce))
        return "params.nonce must be 8 hex digits";
    if (!json_hex(json_object_get(params, "result"), request->result, sizeof request->result))
        return "params.result must be 64 hex digits";
    request->job_id = stratum_read_id(json_object_get(params, "job_id"));
    return NULL;
}

void cn_parse_request(struct cn_request *request, const struct envelope *envelope,
                      const struct algo *algo)
{
    const char *method = envelope->method;
    *request =
        (struct cn_request){.session_id = stratum_read_id(json_object_get(envelope->params, "id"))};
    if (!method) {
        request->method = CN_JUNK;
        request->problem = envelope->problem;
    } else if (strcmp(method, "submit") == 0) {
        request->method = CN_SUBMIT;
        request->problem = read_submit(request, envelope->params);
    } else if (strcmp(method, "login") == 0) {
        request->method = CN_LOGIN;
        request->problem = read_login(request, envelope->params, algo);
    } else if (strcmp(method, "keepalived") == 0) {
        request->method = CN_KEEPALIVED;
    } else if (strcmp(method, "getjob") == 0) {
        request->method = CN_GETJOB;
    } else {
        request->method = CN_UNKNOWN_METHOD;
        request->problem = "unknown method; this port speaks login, submit, keepalived and getjob";
    }
}

size_t cn_find_claim(const char *text, size_t size, const u8 target[HASH_BYTES])
{
    static const char key[] = "\"result\"";
    const char *end = text + size;
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), key, strlen(key)));) {
        at += strlen(key);
        while (at < end && (*at == ':' || *at == ' ' || *at == '"'))
            at++;
        u8 claim[HASH_BYTES];
        if (end - at >= 2 * HASH_BYTES && hex_decode(claim, HASH_BYTES, at, 2 * sizeof claim) &&
            meets_wide_target(claim, target))
            return (size_t)(at - text);
    }
    return 0;
}

static void write_start(struct buffer *out, const struct request_id *id, const char *following)
{
    buffer_add_text(out, "{\"id\":");
    buffer_add_text(out, id->json);
    buffer_add_text(out, ",\"jsonrpc\":\"2.0\",\"error\":");
    buffer_add_text(out, following);
}

static void write_job_object(struct buffer *out, u64 session_id, const struct cn_job *job)
{
    buffer_add_text(out, "{\"blob\":\"");
    buffer_add_hex(out, job->blob, job->blob_size);
    stratum_write_id(out, "\",\"job_id\":\"", job->id);
    buffer_add_text(out, "\",\"target\":\"");
    buffer_add_hex(out, job->target.wire, job->target.wire_size);
    stratum_write_id(out, "\",\"id\":\"", session_id);
    buffer_add_text(out, "\",\"algo\":\"");
    buffer_add_text(out, job->algo->name);
    buffer_add_text(out, "\",\"height\":");
    buffer_add_decimal(out, job->height);
    if (job->seed) {
        buffer_add_text(out, ",\"seed_hash\":\"");
        buffer_add_hex(out, job->seed, HASH_BYTES);
        buffer_add_text(out, "\"");
    }
    buffer_add_text(out, "}");
}

void cn_write_login(struct buffer *out, const struct request_id *id, u64 session_id,
                    const struct cn_job *job, bool nicehash)
{
    write_start(out, id, "null,\"result\":");
    stratum_write_id(out, "{\"id\":\"", session_id);
    buffer_add_text(out, "\",\"job\":");
    write_job_object(out, session_id, job);
    buffer_printf(out, ",\"extensions\":[\"algo\",\"keepalive\"%s],\"status\":\"OK\"}}\n",
                  nicehash ? ",\"nicehash\"" : "");
}

void cn_write_job(struct buffer *out, const struct request_id *id, u64 session_id,
                  const struct cn_job *job)
{
    if (id)
        write_start(out, id, "null,\"result\":");
    else
        buffer_add_text(out, "{\"jsonrpc\":\"2.0\",\"method\":\"job\",\"params\":");
    write_job_object(out, session_id, job);
    buffer_add_text(out, "}\n");
}

void cn_write_keepalived(struct buffer *out, const struct request_id *id)
{
    write_start(out, id, "null,\"result\":{\"status\":\"KEEPALIVED\"}}\n");
}

void cn_write_verdict(struct buffer *out, const struct request_id *id, enum verdict verdict,
                      const char *detail)
{
    if (verdict == VERDICT_ACCEPTED) {
        write_start(out, id, "null,\"result\":{\"status\":\"OK\"}}\n");
        return;
    }
    write_start(out, id, "{\"code\":-1,\"message\":");
    buffer_printf(out, "\"%s%s%s\",\"reason\":\"%s\"}}\n", wordings[verdict], detail ? ": " : "",
                  detail ? detail : "", verdict_name(verdict));
}
