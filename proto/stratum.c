#include "proto/stratum.h"

#include "hashcore/bytes.h"
#include "hashcore/queue.h"

#include <stdlib.h>
#include <string.h>

static bool read_id(struct request_id *id, const json_t *value)
{
    if (!value)
        return true;
    if (json_is_integer(value) &&
        json_integer_value(value) >= 0) { /* nearly all; spare them the dump */
        *decimal_write(id->json, (u64)json_integer_value(value)) = '\0';
        return true;
    }
    struct request_id text = {0};
    size_t size =
        json_dumpb(value, text.json, sizeof text.json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    if (json_is_real(value) && strtod(text.json, NULL) != json_real_value(value))
        size = json_dumpb(value, text.json, sizeof text.json, JSON_ENCODE_ANY);
    if (json_is_object(value) || json_is_array(value) || size >= sizeof text.json)
        return false;
    *id = text;
    return true;
}

static const char *read_envelope(struct envelope *envelope, const char *line, size_t size)
{
    if (size > STRATUM_LINE_MAX)
        return "the line is longer than 16384 bytes";
    json_error_t error;
    envelope->root = json_parse(line, size, 0, &error);
    if (!envelope->root && json_error_code(&error) == json_error_numeric_overflow)
        return "a number is too large; whole ones end below 2^63";
    if (!json_is_object(envelope->root))
        return "a line must be one JSON object";
    if (!read_id(&envelope->id, json_object_get(envelope->root, "id")))
        return "id must be a number or a short string";
    envelope->params = json_object_get(envelope->root, "params");
    envelope->method = json_string_value(json_object_get(envelope->root, "method"));
    return envelope->method ? NULL : "method must be a string";
}

void envelope_open(struct envelope *envelope, const char *line, size_t size)
{
    *envelope = (struct envelope){.id = {"null"}};
    envelope->problem = read_envelope(envelope, line, size);
}

void envelope_close(struct envelope *envelope)
{
    json_decref(envelope->root);
}

static json_t *plain_or_null(json_t *value)
{
    return json_is_string(value) || json_is_number(value) ? value : json_null();
}

/* In a list of names, anything else counts only for being there. NULL if it is not a list. */
static json_t *names_in(const json_t *list)
{
    json_t *names = json_is_array(list) ? json_array() : NULL, *name;
    size_t i;
    json_array_foreach (list, i, name)
        json_array_append_new(names, json_is_string(name) ? json_incref(name) : json_integer(0));
    return names;
}

static json_t *public_extensions(const json_t *params)
{
    json_t *mask = json_object_get(json_array_get(params, 1), V1_MASK_KEY);
    return json_pack("[o?{sO*}]", names_in(json_array_get(params, 0)), V1_MASK_KEY,
                     mask ? plain_or_null(mask) : NULL);
}

/* Only what the server reads, less the password. */
static json_t *public_params(const struct envelope *envelope)
{
    static const char *const keys[] = {"id", "job_id", "nonce", "result", "login", "rigid"};
    const json_t *params = envelope->params;
    if (strcmp(envelope->method, "mining.configure") == 0)
        return public_extensions(params);
    if (json_is_array(params)) {
        json_t *list = json_array();
        size_t most = strcmp(envelope->method, "mining.submit") == 0 ? 7 : 1;
        for (size_t i = 0; i < json_array_size(params) && i < most; i++)
            json_array_append(list, plain_or_null(json_array_get(params, i)));
        return list;
    }
    json_t *object = json_object();
    json_object_set_new(object, "algo", names_in(json_object_get(params, "algo")));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_is_string(json_object_get(params, keys[i])))
            json_object_set(object, keys[i], json_object_get(params, keys[i]));
    return object;
}

void envelope_write_without_secrets(struct buffer *out, const struct envelope *envelope,
                                    bool understood)
{
    if (!envelope->method || !understood) {
        buffer_add_text(out, envelope->method ? "{\"method\":\"unknown\"}" : "junk");
        return;
    }
    json_t *request = json_pack("{sO*ssso*}", "id", json_object_get(envelope->root, "id"), "method",
                                envelope->method, "params", public_params(envelope));
    size_t start = out->size;
    json_append(out, request);
    json_decref(request);
    if (out->size - start > STRATUM_LINE_MAX) { /* a few numbers can be written longer */
        out->size = start;
        buffer_add_text(out, "junk");
    }
}

u64 stratum_read_id(const json_t *value)
{
    u8 bytes[8];
    return json_hex(value, bytes, sizeof bytes) ? load64_le(bytes) : 0;
}

void stratum_write_id(struct buffer *out, const char *before, u64 id)
{
    u8 bytes[8];
    store_le(bytes, id, sizeof bytes);
    buffer_add_text(out, before);
    buffer_add_hex(out, bytes, sizeof bytes);
}

static const char *refusal_text(const json_t *reply)
{
    const json_t *error = json_object_get(reply, "error");
    if (json_is_object(error))
        return json_text_member(error, "message");
    if (json_is_array(error))
        return json_string_value(json_array_get(error, 1));
    return json_string_value(json_is_string(error) ? error
                                                   : json_object_get(reply, "reject-reason"));
}

/* Servers agree on neither codes nor wording, but they do on a few words. */
enum verdict stratum_read_verdict(const json_t *reply)
{
    static const struct {
        const char *words;
        enum verdict verdict;
    } signs[] = {
        {"malformed", VERDICT_MALFORMED},
        {"duplicate", VERDICT_DUPLICATE},
        {"low diff", VERDICT_LOW_DIFFICULTY},
        {"above target", VERDICT_LOW_DIFFICULTY},
        {"expired", VERDICT_STALE},
        {"stale", VERDICT_STALE},
        {"invalid job", VERDICT_UNKNOWN_JOB},
        {"job not found", VERDICT_UNKNOWN_JOB},
        {"unauth", VERDICT_UNAUTHORIZED},
        {"not subscribed", VERDICT_UNAUTHORIZED},
        {"bad hash", VERDICT_BAD_HASH},
        {"invalid result", VERDICT_BAD_HASH},
        {"busy", VERDICT_BUSY},
    };
    const char *text = refusal_text(reply);
    const json_t *result = json_object_get(reply, "result");
    if (!text)
        return json_is_true(result) || json_is_object(result) ? VERDICT_ACCEPTED
                                                              : VERDICT_MALFORMED;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(text, signs[i].words))
            return signs[i].verdict;
    return VERDICT_MALFORMED;
}
