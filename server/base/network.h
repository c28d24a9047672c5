/* IP addresses without a port, and networks of them. IPv4 is held in its IPv6-mapped form, so that
 * a miner is the same miner on a dual-stack port. */
#ifndef SERVER_BASE_NETWORK_H
#define SERVER_BASE_NETWORK_H

#include "server/base/sockets.h"

struct host_address {
    uint8_t bytes[16];
};

struct network {
    struct host_address first;
    unsigned bits;
};

struct networks {
    struct network *each;
    size_t count;
};

struct host_address host_of(const union address *address);

bool host_is_loopback(struct host_address host);

/* What counts as one source: an IPv4 address, or the /64 that an IPv6 customer has to itself. */
struct host_address host_source(struct host_address host);

/* Such as 192.0.2.1 or 2001:db8::/64. */
struct address_text source_format(struct host_address host);

/* An IP address, with or without /BITS. */
bool network_parse(struct network *network, const char *text);
bool networks_hold(struct networks networks, struct host_address host);

#endif
