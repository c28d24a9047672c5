#include "server/chain/rpc.h"

#include "hashcore/engine.h"
#include "proto/json_text.h"
#include "proto/memory.h"
#include "server/base/files.h"

#include <math.h>

enum { REPLY_MAX = 128 << 20, COOKIE_MAX = 1024, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403 };

static size_t collect(char *bytes, size_t one, size_t size, void *argument)
{
    (void)one;
    struct buffer *body = argument;
    buffer_add(body, bytes, size);
    return body->size <= REPLY_MAX ? size : 0;
}

static int must_give_up(void *argument, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                        curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const struct daemon_line *line = argument;
    return monotonic_seconds() > line->give_up_at;
}

static void set_up(struct daemon_line *line)
{
    /* An empty Expect spares a block the wait for a 100 Continue that daemons never send. */
    static struct curl_slist expect = {"Expect:", NULL},
                             headers = {"Content-Type: application/json", &expect};
    CURL *curl = line->curl = must_have(curl_easy_init());
    curl_easy_setopt(curl, CURLOPT_URL, line->daemon->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* one from the environment would see the password */
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(line->timeout_seconds * 1000));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, must_give_up);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, line);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (line->pool->source.type == SOURCE_MONEROD)
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_DIGEST);
}

/* For every call, as the daemon writes a new one at each start. */
static bool read_cookie(struct daemon_line *line, struct failure *failure)
{
    struct buffer cookie = {0};
    bool read = read_file(line->daemon->cookie_file, COOKIE_MAX, &cookie, failure);
    if (read) {
        cookie.data[strcspn(cookie.data, "\r\n")] = '\0';
        curl_easy_setopt(line->curl, CURLOPT_USERPWD, cookie.data);
    }
    buffer_free(&cookie);
    return read;
}

static bool post(struct daemon_line *line, const struct buffer *request, struct buffer *body,
                 long *status, struct failure *failure)
{
    if (!line->curl)
        set_up(line);
    if (line->daemon->cookie_file && !read_cookie(line, failure))
        return false;
    curl_easy_setopt(line->curl, CURLOPT_POSTFIELDS, request->data);
    curl_easy_setopt(line->curl, CURLOPT_WRITEDATA, body);
    CURLcode code =
        must_give_up(line, 0, 0, 0, 0) ? CURLE_ABORTED_BY_CALLBACK : curl_easy_perform(line->curl);
    curl_easy_getinfo(line->curl, CURLINFO_RESPONSE_CODE, status);
    if (code == CURLE_WRITE_ERROR)
        return FAIL(failure, "its reply is longer than %d MiB", REPLY_MAX >> 20);
    if (code != CURLE_OK)
        return FAIL(failure, "%s", curl_easy_strerror(code));
    return (*status != HTTP_UNAUTHORIZED && *status != HTTP_FORBIDDEN) ||
           FAIL(failure, "it refuses the user, the password or this host (HTTP %ld)", *status);
}

/* bitcoind sends its errors as HTTP 500, so the body decides. monerod's numbers can pass 2^63. */
static void read_reply(struct rpc_reply *reply, const struct daemon_line *line,
                       const struct buffer *body, long status, struct failure *failure)
{
    json_error_t problem;
    reply->document = json_parse(
        body->size ? body->data : "", body->size,
        line->pool->source.type == SOURCE_MONEROD ? JSON_DECODE_INT_AS_REAL : 0, &problem);
    const json_t *error = json_object_get(reply->document, "error");
    if (json_is_object(error)) {
        reply->code = (int)fmax(fmin(json_number_value(json_object_get(error, "code")), 1e9), -1e9);
        failure_set(failure, "%.200s (error %d)", json_text_member(error, "message"), reply->code);
    } else if (error && !json_is_null(error)) {
        failure_set(failure, "its reply is an error: %.200s",
                    json_text_member(reply->document, "error"));
    } else if (!(reply->result = json_object_get(reply->document, "result"))) {
        failure_set(failure, "its reply is not JSON-RPC (HTTP %ld)", status);
    }
}

struct rpc_reply rpc_call(struct daemon_line *line, struct failure *failure, const char *method,
                          const char *format, ...)
{
    struct buffer request = {0}, body = {0};
    buffer_printf(&request, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":", method);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&request, format, arguments);
    va_end(arguments);
    buffer_printf(&request, "}");

    struct rpc_reply reply = {0};
    long status = 0;
    if (post(line, &request, &body, &status, failure))
        read_reply(&reply, line, &body, status, failure);
    buffer_free(&request);
    buffer_free(&body);
    return reply;
}
