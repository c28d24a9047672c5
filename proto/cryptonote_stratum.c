#include "proto/cryptonote_stratum.h"

#include "proto/json_text.h"

#include <string.h>

/* xmrig reconnects on "Unauthenticated" and "Invalid job id", and stays for the others. */
static const char *const wordings[VERDICT_COUNT] = {
    [VERDICT_MALFORMED] = "Malformed request", [VERDICT_UNAUTHORIZED] = "Unauthenticated",
    [VERDICT_UNKNOWN_JOB] = "Invalid job id",  [VERDICT_STALE] = "Block expired",
    [VERDICT_DUPLICATE] = "Duplicate share",   [VERDICT_LOW_DIFFICULTY] = "Low difficulty share",
    [VERDICT_BAD_HASH] = "Bad hash",           [VERDICT_BUSY] = "Server busy",
};

static bool read_id(struct request_id *id, const json_t *value)
{
    if (!value)
        return true;
    struct request_id text = {0};
    size_t size = json_dumpb(value, text.json, sizeof text.json, JSON_ENCODE_ANY);
    if (json_is_object(value) || json_is_array(value) || size >= sizeof text.json)
        return false;
    *id = text;
    return true;
}

static u64 read_number_id(const json_t *params, const char *key)
{
    u8 bytes[8];
    return json_hex(json_object_get(params, key), bytes, sizeof bytes) ? load64_le(bytes) : 0;
}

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
    request->job_id = read_number_id(params, "job_id");
    return NULL;
}

static const char *read_request(struct cn_request *request, const json_t *root,
                                const struct algo *algo)
{
    if (!json_is_object(root))
        return "a line must be one JSON object";
    if (!read_id(&request->id, json_object_get(root, "id")))
        return "id must be a number or a short string";
    const char *method = json_string_value(json_object_get(root, "method"));
    if (!method)
        return "method must be a string";
    const json_t *params = json_object_get(root, "params");
    request->session_id = read_number_id(params, "id");
    if (strcmp(method, "submit") == 0) {
        request->method = CN_SUBMIT;
        return read_submit(request, params);
    }
    if (strcmp(method, "login") == 0) {
        request->method = CN_LOGIN;
        return read_login(request, params, algo);
    }
    request->method = strcmp(method, "keepalived") == 0 ? CN_KEEPALIVED
                      : strcmp(method, "getjob") == 0   ? CN_GETJOB
                                                        : CN_UNKNOWN_METHOD;
    if (request->method == CN_UNKNOWN_METHOD)
        return "unknown method; this port speaks login, submit, keepalived and getjob";
    return NULL;
}

void cn_parse_request(struct cn_request *request, const char *line, size_t size,
                      const struct algo *algo)
{
    json_error_t error;
    json_t *root = json_parse(line, size, 0, &error);
    *request = (struct cn_request){.method = CN_JUNK, .id = {"null"}};
    request->problem = read_request(request, root, algo);
    json_decref(root);
}

static void write_start(struct buffer *out, const struct request_id *id, const char *following)
{
    buffer_add_text(out, "{\"id\":");
    buffer_add_text(out, id->json);
    buffer_add_text(out, ",\"jsonrpc\":\"2.0\",\"error\":");
    buffer_add_text(out, following);
}

static void write_number_id(struct buffer *out, const char *before, u64 id)
{
    u8 bytes[8];
    store_le(bytes, id, sizeof bytes);
    buffer_add_text(out, before);
    buffer_add_hex(out, bytes, sizeof bytes);
}

static void write_job_object(struct buffer *out, u64 session_id, const struct cn_job *job)
{
    buffer_add_text(out, "{\"blob\":\"");
    buffer_add_hex(out, job->blob, sizeof job->blob);
    write_number_id(out, "\",\"job_id\":\"", job->id);
    buffer_add_text(out, "\",\"target\":\"");
    buffer_add_hex(out, job->target.wire, job->target.wire_size);
    write_number_id(out, "\",\"id\":\"", session_id);
    buffer_add_text(out, "\",\"algo\":\"");
    buffer_add_text(out, job->algo->name);
    buffer_add_text(out, "\",\"height\":");
    buffer_add_decimal(out, job->height);
    buffer_add_text(out, "}");
}

void cn_write_login(struct buffer *out, const struct request_id *id, u64 session_id,
                    const struct cn_job *job, bool nicehash)
{
    write_start(out, id, "null,\"result\":");
    write_number_id(out, "{\"id\":\"", session_id);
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
