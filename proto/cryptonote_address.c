#include "proto/cryptonote_address.h"

#include "hashcore/primitives/keccak.h"
#include "hashcore/queue.h"
#include "proto/fields.h"

enum {
    TEXT_MAX = 255,
    GROUP_LETTERS = 11,
    GROUP_BYTES = 8,
    CHECKSUM_BYTES = 4,
    KEY_BYTES = 64,
    PAYMENT_ID_BYTES = 8,
    STANDARD = 0,
    INTEGRATED = 1,
};

struct parts {
    u64 prefix;
    size_t size; /* between that and the checksum */
};

/* Base 58 in groups, of which the last may be short. Returns the size, or 0. */
static size_t decode(u8 bytes[TEXT_MAX], const char *text)
{
    static const char alphabet[] = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
    size_t size = 0, length = strlen(text);
    if (length > TEXT_MAX || strspn(text, alphabet) != length)
        return 0;
    while (*text) {
        size_t letters = strnlen(text, GROUP_LETTERS),
               width = letters * GROUP_BYTES / GROUP_LETTERS;
        u128 value = 0;
        for (size_t i = 0; i < letters; i++)
            value = value * 58 + (size_t)(strchr(alphabet, *text++) - alphabet);
        bool is_shortest = (letters - 1) * GROUP_BYTES / GROUP_LETTERS < width;
        if (!is_shortest || value >> 8 * width)
            return 0;
        while (width--)
            bytes[size++] = (u8)(value >> 8 * width);
    }
    return size;
}

static const char *take_apart(struct parts *parts, const char *text)
{
    u8 bytes[TEXT_MAX], hash[32];
    size_t size = decode(bytes, text);
    if (size <= CHECKSUM_BYTES + KEY_BYTES / 2)
        return "this is not a wallet address";
    struct fields fields = {{bytes, size - CHECKSUM_BYTES}, false};
    keccak256(bytes, (u32)fields.rest.size, hash);
    if (memcmp(hash, bytes + fields.rest.size, CHECKSUM_BYTES) != 0)
        return "the address has a typing error: its checksum is wrong";
    parts->prefix = take_number(&fields);
    parts->size = fields.rest.size;
    return fields.broken ? "this is not a wallet address" : NULL;
}

const char *cn_network_of(struct cn_network *network, const char *address)
{
    static const struct cn_network moneros[] = {
        {{18, 19, 42}, 3, true}, {{53, 54, 63}, 3, true}, {{24, 25, 36}, 3, true}};
    struct parts parts = {0};
    const char *problem = take_apart(&parts, address);
    *network = (struct cn_network){{parts.prefix}, 1, false};
    for (size_t i = 0; i < COUNT_OF(moneros); i++)
        if (!cn_address_check(&moneros[i], address))
            *network = moneros[i];
    if (network->is_monero && parts.prefix != network->prefixes[STANDARD])
        return "a block's reward cannot go to an integrated address or a subaddress";
    return problem;
}

const char *cn_address_check(const struct cn_network *network, const char *address)
{
    struct parts parts;
    const char *problem = take_apart(&parts, address);
    if (problem)
        return problem;
    for (size_t kind = 0; kind < network->prefix_count; kind++)
        if (network->prefixes[kind] == parts.prefix &&
            (!network->is_monero ||
             parts.size == KEY_BYTES + (kind == INTEGRATED ? PAYMENT_ID_BYTES : 0)))
            return NULL;
    return "the address is for another coin or network";
}

const char *monero_algo(u32 version)
{
    return version <= 6    ? "cn/0"
           : version == 7  ? "cn/1"
           : version <= 9  ? "cn/2"
           : version <= 11 ? "cn/r"
           : version <= 16 ? "rx/0"
                           : NULL;
}
