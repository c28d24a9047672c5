#include "server/http/response.h"

#include "proto/memory.h"
#include "server/stats/values.h"

struct response text_response(unsigned status, const char *type, const char *text)
{
    struct response response = {.status = status, .type = type};
    buffer_add_text(&response.body, text);
    return response;
}

struct response json_response(unsigned status, json_t *value)
{
    char *text = must_have(json_dumps(value, JSON_COMPACT | REAL_DIGITS));
    json_decref(value);
    struct response response = {status, JSON, .body = {text, strlen(text), strlen(text) + 1}};
    buffer_add_text(&response.body, "\n");
    return response;
}

struct response error_response(unsigned status, const char *message)
{
    return json_response(status, json_pack("{so}", "error", text_value(span_of(message))));
}
