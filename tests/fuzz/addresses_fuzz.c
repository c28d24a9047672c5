/* The input is an address of any kind: a wallet's, a socket's, a network's or Redis's. It is also
 * taken for the bytes of a wallet's, and given its checksum. */
#include "hashcore/primitives/keccak.h"
#include "proto/cryptonote_address.h"
#include "server/base/network.h"
#include "server/config/redis_url.h"
#include "tests/fuzz/support.h"

static const char alphabet[] = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

static struct buffer wallet_of(const u8 *data, size_t size)
{
    static const size_t letters_for[] = {0, 2, 3, 5, 6, 7, 9, 10, 11};
    struct buffer bytes = {0}, text = {0};
    u8 hash[32];
    keccak256(data, (u32)size, hash);
    buffer_add(&bytes, data, size);
    buffer_add(&bytes, hash, 4);
    for (size_t at = 0; at < bytes.size; at += 8) {
        size_t width = bytes.size - at < 8 ? bytes.size - at : 8;
        u64 value = 0;
        for (size_t i = 0; i < width; i++)
            value = value << 8 | (u8)bytes.data[at + i];
        char *group = buffer_extend(&text, letters_for[width]);
        for (size_t i = letters_for[width]; i--; value /= 58)
            group[i] = alphabet[value % 58];
    }
    buffer_printf(&text, "%s", "");
    buffer_free(&bytes);
    return text;
}

static void check_wallet(const char *text)
{
    struct cn_network network;
    if (!cn_network_of(&network, text))
        REQUIRE(!cn_address_check(&network, text));
}

static void check_wallet_bytes(const u8 *data, size_t size)
{
    struct buffer text = wallet_of(data, size);
    struct fields fields = {{data, size}, false};
    struct cn_network own = {{take_number(&fields)}, 1, false},
                      other = {{own.prefixes[0] + 1}, 1, false};
    bool is_sound = !fields.broken && size > 32 && text.size <= 255;
    REQUIRE(!cn_address_check(&own, text.data) == is_sound);
    REQUIRE(cn_address_check(&other, text.data));
    check_wallet(text.data);
    buffer_free(&text);
}

static void check_socket(const char *text)
{
    union address address, again;
    if (!address_parse(&address, text))
        return;
    struct address_text formatted = address_format(&address);
    REQUIRE(address_parse(&again, formatted.text));
    REQUIRE(address_port(&again) == strtoul(strrchr(text, ':') + 1, NULL, 10));
    struct host_address host = host_of(&address), host_again = host_of(&again);
    REQUIRE(memcmp(&host, &host_again, sizeof host) == 0);

    struct address_text source = source_format(host);
    struct network network;
    REQUIRE(network_parse(&network, source.text));
    REQUIRE(networks_hold((struct networks){&network, 1}, host));
}

static void check_network(const char *text)
{
    struct network network;
    if (!network_parse(&network, text))
        return;
    REQUIRE(network.bits <= 128);
    for (unsigned bit = 0; bit < 128; bit++) {
        struct host_address host = network.first;
        host.bytes[bit / 8] ^= (u8)(128 >> bit % 8);
        REQUIRE(networks_hold((struct networks){&network, 1}, host) == (bit >= network.bits));
    }
}

#define IS_ENDED(array) memchr(array, '\0', sizeof(array))

static void check_redis(const char *text)
{
    struct redis_url url;
    if (redis_url_parse(&url, text))
        return;
    REQUIRE(IS_ENDED(url.user) && IS_ENDED(url.password) && IS_ENDED(url.master));
    REQUIRE(IS_ENDED(url.place.host) && !url.place.host[0] == (url.sentinel_count > 0));
    for (size_t i = 0; i < url.sentinel_count; i++)
        REQUIRE(IS_ENDED(url.sentinels[i].host) && url.sentinels[i].port);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    char *text = must_have(strndup((const char *)data, size));
    check_wallet(text);
    check_wallet_bytes(data, size);
    check_socket(text);
    check_network(text);
    check_redis(text);
    free(text);
    return 0;
}
