#include "server/connections/wrapping.h"

#include "proto/memory.h"
#include "proto/proxy.h"

struct wrapping *wrapping_open(bool has_header, struct tls_context *tls)
{
    struct wrapping *wrapping = NEW(struct wrapping);
    wrapping->awaits_header = has_header;
    wrapping->tls = tls ? tls_open(tls) : NULL;
    return wrapping;
}

void wrapping_free(struct wrapping *wrapping)
{
    if (!wrapping)
        return;
    buffer_free(&wrapping->header);
    tls_free(wrapping->tls);
    free(wrapping);
}

static union address client_in(const struct proxy_header *header)
{
    union address client = {
        .v6 = {.sin6_family = (sa_family_t)header->family, .sin6_port = htons(header->port)}};
    if (header->family == AF_INET)
        memcpy(&client.v4.sin_addr, header->address, sizeof client.v4.sin_addr);
    else
        memcpy(&client.v6.sin6_addr, header->address, sizeof client.v6.sin6_addr);
    return client;
}

/* Leaves in `wire` what follows the header. */
static bool take_header(struct wrapping *wrapping, struct span *wire)
{
    struct buffer *so_far = &wrapping->header;
    size_t before = so_far->size;
    buffer_add(so_far, wire->data, wire->size);
    struct proxy_header header;
    enum proxy_result result = proxy_read(&header, (const u8 *)so_far->data, so_far->size);
    size_t used = result == PROXY_READ ? header.size - before : wire->size;
    *wire = (struct span){(const u8 *)wire->data + used, wire->size - used};
    if (result == PROXY_READ) {
        wrapping->awaits_header = false;
        wrapping->client = client_in(&header);
        buffer_free(so_far);
    }
    return result != PROXY_BAD;
}

enum unwrapped wrapping_receive(struct wrapping *wrapping, struct span wire, struct buffer *plain)
{
    if (wrapping->awaits_header && !take_header(wrapping, &wire))
        return BAD_HEADER;
    if (!wrapping->tls) {
        buffer_add(plain, wire.data, wire.size);
        return UNWRAPPED;
    }
    enum tls_state state = tls_receive(wrapping->tls, wire, plain);
    return state == TLS_OPEN ? UNWRAPPED : state == TLS_ENDED ? UNWRAPPED_LAST : BAD_TLS;
}
