#include "server/base/network.h"

#include "proto/memory.h"

#include <string.h>

enum { MAPPED_BYTES = 12 };

static const struct host_address mapped = {{[10] = 0xff, [11] = 0xff}};

struct host_address host_of(const union address *address)
{
    struct host_address host = mapped;
    if (address->any.sa_family == AF_INET6)
        memcpy(host.bytes, &address->v6.sin6_addr, sizeof host.bytes);
    else
        memcpy(host.bytes + MAPPED_BYTES, &address->v4.sin_addr, sizeof address->v4.sin_addr);
    return host;
}

static bool is_v4(struct host_address host)
{
    return memcmp(host.bytes, mapped.bytes, MAPPED_BYTES) == 0;
}

bool host_is_loopback(struct host_address host)
{
    return is_v4(host) ? host.bytes[MAPPED_BYTES] == IN_LOOPBACKNET
                       : memcmp(host.bytes, &in6addr_loopback, sizeof host.bytes) == 0;
}

struct host_address host_source(struct host_address host)
{
    if (!is_v4(host))
        memset(host.bytes + 8, 0, 8);
    return host;
}

struct address_text source_format(struct host_address host)
{
    struct address_text source;
    host = host_source(host);
    uv_inet_ntop(is_v4(host) ? AF_INET : AF_INET6, host.bytes + (is_v4(host) ? MAPPED_BYTES : 0),
                 source.text, INET6_ADDRSTRLEN);
    if (!is_v4(host))
        memcpy(source.text + strlen(source.text), "/64", sizeof "/64");
    return source;
}

bool network_parse(struct network *network, const char *text)
{
    size_t size = strcspn(text, "/");
    char *host = must_have(strndup(text, size));
    network->first = mapped;
    uint64_t most = uv_inet_pton(AF_INET, host, network->first.bytes + MAPPED_BYTES) == 0 ? 32
                    : uv_inet_pton(AF_INET6, host, network->first.bytes) == 0             ? 128
                                                                                          : 0;
    free(host);
    uint64_t bits = most;
    bool read = most && (!text[size] || parse_unsigned(text + size + 1, most, &bits));
    network->bits = (unsigned)(128 - most + bits);
    return read;
}

bool networks_hold(struct networks networks, struct host_address host)
{
    for (size_t i = 0; i < networks.count; i++) {
        const uint8_t *first = networks.each[i].first.bytes;
        unsigned whole = networks.each[i].bits / 8, odd = networks.each[i].bits % 8;
        if (memcmp(first, host.bytes, whole) == 0 &&
            (!odd || !((first[whole] ^ host.bytes[whole]) >> (8 - odd))))
            return true;
    }
    return false;
}
