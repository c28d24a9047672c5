/* The input is what a load balancer sends: a PROXY header, and then a miner's bytes. */
#include "proto/proxy.h"
#include "server/connections/wrapping.h"
#include "tests/fuzz/support.h"

static enum proxy_result read_start(struct proxy_header *header, const u8 *data, size_t size)
{
    char *start = copy_of((struct span){data, size});
    enum proxy_result result = proxy_read(header, (const u8 *)start, size);
    free(start);
    return result;
}

/* Written in version 1, the client is the same client. */
static void check_client(const struct proxy_header *header, const union address *client)
{
    REQUIRE(client->any.sa_family == header->family);
    if (header->family == AF_UNSPEC)
        return;
    char host[INET6_ADDRSTRLEN];
    REQUIRE(uv_ip_name(&client->any, host, sizeof host) == 0);
    bool is_v4 = header->family == AF_INET;
    struct buffer line = {0};
    buffer_printf(&line, "PROXY TCP%d %s %s %u 1\r\n", is_v4 ? 4 : 6, host,
                  is_v4 ? "0.0.0.0" : "::", address_port(client));
    struct proxy_header again;
    REQUIRE(read_start(&again, (const u8 *)line.data, line.size) == PROXY_READ);
    REQUIRE(again.port == header->port && memcmp(again.address, header->address, 16) == 0);
    buffer_free(&line);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct proxy_header header, part;
    enum proxy_result whole = read_start(&header, data, size);
    REQUIRE(whole != PROXY_NEEDS_MORE || size < PROXY_HEADER_MAX);

    struct wrapping *wrapping = wrapping_open(true, NULL);
    struct buffer plain = {0};
    enum unwrapped result = UNWRAPPED;
    size_t piece = 1 + choice_from(data, size) % (size / 4 + 1);
    for (size_t at = 0; at < size && result == UNWRAPPED; at += piece)
        result = wrapping_receive(
            wrapping, (struct span){data + at, size - at < piece ? size - at : piece}, &plain);
    REQUIRE((result == BAD_HEADER) == (whole == PROXY_BAD));
    REQUIRE(wrapping->awaits_header == (whole != PROXY_READ));
    if (whole == PROXY_READ) {
        REQUIRE(header.size <= size && read_start(&part, data, header.size) == PROXY_READ);
        REQUIRE(read_start(&part, data, header.size - 1) == PROXY_NEEDS_MORE);
        REQUIRE(spans_equal(span_of_buffer(&plain),
                            (struct span){data + header.size, size - header.size}));
        check_client(&header, &wrapping->client);
    } else {
        REQUIRE(!plain.size);
    }
    buffer_free(&plain);
    wrapping_free(wrapping);
    return 0;
}
