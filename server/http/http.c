#include "server/http/http.h"

#include "proto/memory.h"
#include "server/base/process.h"
#include "server/http/routes.h"
#include "server/http/upload.h"

#include <errno.h>
#include <microhttpd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    CONNECTIONS_MAX = 256,
    CONNECTIONS_FOR_AN_ADDRESS = 224, /* so that one client leaves room for health checks */
    DROPPED_BYTES_MAX = 4 * BODY_BYTES_MAX,
    IDLE_SECONDS = 10,
    REQUEST_HEAD_BYTES = 16 << 10,
    NICENESS = 10,
};

struct http {
    struct site site;
    union address address;
    struct MHD_Daemon *daemon;
};

/* Escapes are undone later, a part at a time, so that %2F in a name does not split the path. */
static size_t keep_escapes(void *unused, struct MHD_Connection *connection, char *text)
{
    (void)unused, (void)connection;
    return strlen(text);
}

static void add_word(struct request_words *words, const char *text, size_t size)
{
    if (words->count == COUNT_OF(words->list)) {
        words->problem = "the URL has too many parts";
        return;
    }
    char *word = words->list[words->count++] = must_have(strndup(text, size));
    size_t unescaped = MHD_http_unescape(word);
    if (unescaped != strlen(word))
        words->problem = "the URL holds a NUL character";
}

static enum MHD_Result add_parameter(void *words, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    if (*name) {
        add_word(words, name, strlen(name));
        add_word(words, value ? value : "", value ? strlen(value) : 0);
    }
    return MHD_YES;
}

static void free_words(struct request_words *words)
{
    while (words->count)
        free(words->list[--words->count]);
}

static enum MHD_Result send_response(struct MHD_Connection *connection, struct response *response)
{
    struct MHD_Response *reply = must_have(MHD_create_response_from_buffer(
        response->body.size, response->body.data, MHD_RESPMEM_MUST_FREE));
    char retry[DECIMAL_MAX + 1] = "";
    decimal_write(retry, response->retry_seconds);
    const char *const headers[][2] = {
        {"Content-Type", response->type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; base-uri 'none'"},
        {"Allow", response->allow},
        {"Retry-After", response->retry_seconds ? retry : NULL},
        {"WWW-Authenticate", response->status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (headers[i][1])
            MHD_add_response_header(reply, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, response->status, reply);
    MHD_destroy_response(reply);
    return result;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static struct response route(struct http *http, struct MHD_Connection *connection, const char *url,
                             const char *method)
{
    struct http_request request = {.method = method};
    request.credentials.authorization = header(connection, "Authorization");
    request.credentials.is_local =
        host_is_loopback(host_of(&http->address)) && !header(connection, "Forwarded") &&
        !header(connection, "X-Forwarded-For") && !header(connection, "Origin");
    for (size_t size; *(url += strspn(url, "/")); url += size)
        add_word(&request.path, url, size = strcspn(url, "/"));
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request.query);
    struct response response = site_answer(&http->site, &request);
    free_words(&request.path);
    free_words(&request.query);
    return response;
}

/* The first call has only the head. An answer to it closes the connection, and a client that is
 * still sending would then see a reset instead; so a body of moderate size is read and dropped. */
static enum MHD_Result on_request(void *argument, struct MHD_Connection *connection,
                                  const char *url, const char *method, const char *version,
                                  const char *bytes, size_t *size, void **state)
{
    (void)version;
    struct http *http = argument;
    struct upload *upload = *state;
    if (!upload) {
        const char *length_text = header(connection, "Content-Length");
        u64 length = length_text ? strtoull(length_text, NULL, 10) : 0;
        struct response response = route(http, connection, url, method);
        *state = upload = NEW(struct upload);
        if (response.status == MHD_HTTP_CONTINUE)
            upload_begin(upload, node_verifier(http->site.node), length);
        else
            upload->settled = response;
        if (!upload->settled.status ||
            (length <= DROPPED_BYTES_MAX && !header(connection, "Expect")))
            return MHD_YES;
    } else if (*size) {
        upload_add(upload, (struct span){bytes, *size});
        *size = 0;
        return upload->received <= DROPPED_BYTES_MAX ? MHD_YES : MHD_NO;
    }
    struct response response = upload_answer(upload);
    return send_response(connection, &response);
}

static void on_request_end(void *unused, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode why)
{
    (void)unused, (void)connection, (void)why;
    if (*state)
        upload_free(*state);
    free(*state);
    *state = NULL;
}

static int listen_on(union address *address, struct failure *failure)
{
    socklen_t size = address->any.sa_family == AF_INET6 ? sizeof address->v6 : sizeof address->v4;
    int listener = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, &address->any, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, &address->any, &size) == 0)
        return listener;
    const char *reason = strerror(errno);
    failure_set(failure, "cannot serve HTTP on %s: %s", address_format(address).text, reason);
    if (listener >= 0)
        close(listener);
    return -1;
}

struct launch {
    struct http *http;
    int listener;
};

/* On a thread of its own, as the server's threads inherit its priority, which cannot rise again. */
static void *launch_daemon(void *argument)
{
    struct launch *launch = argument;
    int niceness = getpriority(PRIO_PROCESS, (id_t)gettid());
    setpriority(PRIO_PROCESS, (id_t)gettid(), niceness + NICENESS);
    launch->http->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        on_request, launch->http, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_LISTEN_SOCKET, launch->listener, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)CONNECTIONS_MAX, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
        (unsigned)CONNECTIONS_FOR_AN_ADDRESS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_HEAD_BYTES,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL, MHD_OPTION_END);
    return NULL;
}

struct http *http_start(union address address, const struct config *config, const struct node *node,
                        struct monitor *monitor, struct failure *failure)
{
    int listener = listen_on(&address, failure);
    if (listener < 0)
        return NULL;
    struct http *http = NEW(struct http);
    http->address = address;
    http->site = (struct site){config, node, monitor, PTHREAD_MUTEX_INITIALIZER,
                               .store.url = &config->redis};
    pthread_join(start_thread("http", launch_daemon, &(struct launch){http, listener}), NULL);
    if (http->daemon)
        return http;
    failure_set(failure, "cannot start the HTTP server");
    free(http);
    return NULL;
}

void http_stop(struct http *http)
{
    verifier_stop(node_verifier(http->site.node));
    MHD_stop_daemon(http->daemon);
    store_close(&http->site.store);
    free(http);
}

union address http_address(const struct http *http)
{
    return http->address;
}
