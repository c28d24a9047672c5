#include "server/base/sockets.h"

#include "hashcore/queue.h"
#include "proto/memory.h"

#include <errno.h>
#include <string.h>

bool parse_unsigned(const char *text, uint64_t most, uint64_t *value)
{
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return *text && !text[strspn(text, "0123456789")] && !errno && *value <= most;
}

bool address_parse(union address *address, const char *text)
{
    const char *colon = strrchr(text, ':');
    uint64_t port;
    char host[INET6_ADDRSTRLEN + 2];
    if (!colon || colon - text >= (int)sizeof host || !parse_unsigned(colon + 1, UINT16_MAX, &port))
        return false;
    int size = snprintf(host, sizeof host, "%.*s", (int)(colon - text), text);
    memset(address, 0, sizeof *address);
    if (host[0] != '[' || host[size - 1] != ']')
        return uv_ip4_addr(host, (int)port, &address->v4) == 0;
    host[size - 1] = '\0';
    return uv_ip6_addr(host + 1, (int)port, &address->v6) == 0;
}

uint16_t address_port(const union address *address)
{
    return ntohs(address->any.sa_family == AF_INET6 ? address->v6.sin6_port : address->v4.sin_port);
}

struct address_text address_format(const union address *address)
{
    char host[INET6_ADDRSTRLEN];
    bool v6 = address->any.sa_family == AF_INET6;
    if (v6)
        uv_ip6_name(&address->v6, host, sizeof host);
    else
        uv_ip4_name(&address->v4, host, sizeof host);
    struct address_text formatted;
    snprintf(formatted.text, sizeof formatted.text, v6 ? "[%s]:%u" : "%s:%u", host,
             address_port(address));
    return formatted;
}

int tcp_connect(uv_connect_t *request, uv_tcp_t *tcp, const union address *server, uint64_t number,
                uint64_t total, uv_connect_cb connected)
{
    enum { MOST_FROM_ONE_ADDRESS = 10000, SOURCES = 64 };
    int error = uv_tcp_nodelay(tcp, true);
    if (!error && total > MOST_FROM_ONE_ADDRESS && server->any.sa_family == AF_INET &&
        ntohl(server->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET) {
        uint32_t source = INADDR_LOOPBACK + (uint32_t)(number % SOURCES);
        union address local = {.v4 = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(source)}};
        error = uv_tcp_bind(tcp, &local.any, 0);
    }
    return error ? error : uv_tcp_connect(request, tcp, &server->any, connected);
}

bool tcp_listen(uv_tcp_t *tcp, union address *address, uv_connection_cb connected,
                struct failure *failure)
{
    enum { BACKLOG = 4096 };
    int error = uv_tcp_bind(tcp, &address->any, 0);
    if (!error)
        error = uv_listen((uv_stream_t *)tcp, BACKLOG, connected);
    if (!error)
        error = uv_tcp_getsockname(tcp, &address->any, &(int){sizeof *address});
    return !error || FAIL(failure, "cannot listen on %s: %s", address_format(address).text,
                          uv_strerror(error));
}

void lend_read_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle, (void)suggested;
    static _Thread_local char bytes[64 << 10];
    *buffer = (uv_buf_t){bytes, sizeof bytes};
}

struct waiting_write {
    uv_write_t request;
    struct buffer bytes;
    void (*sent)(uv_stream_t *, int);
};

static void free_write(struct waiting_write *write)
{
    buffer_free(&write->bytes);
    free(write);
}

static void on_written(uv_write_t *request, int status)
{
    struct waiting_write *write = CONTAINER_OF(request, struct waiting_write, request);
    write->sent(request->handle, status);
    free_write(write);
}

bool stream_send(uv_stream_t *stream, struct buffer *output,
                 void (*sent)(uv_stream_t *, int status))
{
    if (!output->size)
        return true;
    uv_buf_t rest = {output->data, output->size};
    int written = uv_try_write(stream, &rest, 1);
    if (written == UV_EAGAIN)
        written = 0;
    if (written < 0 || (size_t)written == rest.len) {
        buffer_free(output);
        return written >= 0;
    }
    struct waiting_write *write = NEW(struct waiting_write);
    write->bytes = *output;
    write->sent = sent;
    *output = (struct buffer){0};
    rest = (uv_buf_t){rest.base + written, rest.len - (size_t)written};
    if (uv_write(&write->request, stream, &rest, 1, on_written) == 0)
        return true;
    free_write(write);
    return false;
}
