/* The PROXY protocol's header, version 1 or 2, with which a load balancer starts a connection. */
#ifndef PROTO_PROXY_H
#define PROTO_PROXY_H

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

#define PROXY_HEADER_MAX 4096

enum proxy_result { PROXY_NEEDS_MORE, PROXY_READ, PROXY_BAD };

struct proxy_header {
    size_t size;
    int family; /* AF_INET, AF_INET6, or AF_UNSPEC if it names no client, as in a health check */
    uint8_t address[16];
    uint16_t port;
};

/* For all that has come so far. */
enum proxy_result proxy_read(struct proxy_header *header, const uint8_t *bytes, size_t size);

#endif
