/* Socket addresses, and writing to a libuv stream. */
#ifndef SERVER_BASE_SOCKETS_H
#define SERVER_BASE_SOCKETS_H

#include "hashcore/failure.h"
#include "proto/buffer.h"

#include <stdbool.h>
#include <uv.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct address_text {
    char text[INET6_ADDRSTRLEN + 8];
};

/* Digits only, and nothing after them. */
bool parse_unsigned(const char *text, uint64_t most, uint64_t *value);

/* 127.0.0.1:3333 or [::1]:3333. */
bool address_parse(union address *address, const char *text);
struct address_text address_format(const union address *address);
uint16_t address_port(const union address *address);

/* One address has too few ports for tens of thousands of connections, and loopback has addresses to
 * spare. So if `server` is on it and `total` is that many, `number` picks one to connect from. */
int tcp_connect(uv_connect_t *request, uv_tcp_t *tcp, const union address *server, uint64_t number,
                uint64_t total, uv_connect_cb connected);

/* Sets `address` to where it really listens, which differs if it asked for port 0. */
bool tcp_listen(uv_tcp_t *tcp, union address *address, uv_connection_cb connected,
                struct failure *failure);

/* For uv_read_start. It lends the thread's one buffer, so a read must be used up in its callback.
 */
void lend_read_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer);

/* Writes and empties `output`. If some of it had to wait, `sent` runs once that has gone or failed.
 * False if the stream is broken. */
bool stream_send(uv_stream_t *stream, struct buffer *output,
                 void (*sent)(uv_stream_t *, int status));

#endif
