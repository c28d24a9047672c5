/* An HTTP answer, apart from the library that sends it. */
#ifndef SERVER_HTTP_RESPONSE_H
#define SERVER_HTTP_RESPONSE_H

#include "proto/buffer.h"

#include <jansson.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define JSON "application/json"

struct response {
    unsigned status;
    const char *type;
    struct buffer body;     /* the caller's to free */
    const char *allow;      /* methods, or NULL */
    unsigned retry_seconds; /* or 0 */
};

struct response text_response(unsigned status, const char *type, const char *text);
/* Takes `value`. */
struct response json_response(unsigned status, json_t *value);
struct response error_response(unsigned status, const char *message);

#endif
