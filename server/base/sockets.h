/* Socket addresses, and writing to a libuv stream. */
#ifndef SERVER_BASE_SOCKETS_H
#define SERVER_BASE_SOCKETS_H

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

/* An IP address, with or without /BITS. */
bool is_network(const char *text);

/* Writes and empties `output`. If some of it had to wait, `sent` runs once that has gone or failed.
 * False if the stream is broken. */
bool stream_send(uv_stream_t *stream, struct buffer *output,
                 void (*sent)(uv_stream_t *, int status));

#endif
