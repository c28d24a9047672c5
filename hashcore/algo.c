#include "hashcore/algo.h"

#include <strings.h>

const struct algo algos[ALGO_COUNT] = {
    {
        .name = "cn/0",
        .aliases = {"cn", "cryptonight", "cryptonight/0"},
        .family = FAMILY_CRYPTONIGHT,
        .cryptonight = {.memory = 2 << 20, .iterations = 0x80000, .address_mask = 0x1ffff0},
        .known_answers =
            {
                {76, "f6cb9c11f00543bab31ad730687d5df828118e8e5ed678ff73ae483c23785386"},
                {77, "1e774066f752fbd635433f5ab9e22904c7d7ed1c480a77d4df0e877f6892b1ea"},
                {136, "d9bb0959b68ab1e0d747c3ae0a9977fca475af32a6d9d70787fbece42766f3e3"},
                {407, "40d6b576191fbc8160c95e84f5e1b79a3d9385b9ff7c3f2c808927ea72d4ab2d"},
            },
    },
    {"rx/0", {"rx", "randomx", "randomx/0"}, .family = FAMILY_RANDOMX},
    {"sha256d", {"sha256"}, FAMILY_HEADER, .pow = POW_SHA256D, .multiplier = 1},
    {"scrypt", {NULL}, FAMILY_HEADER, .pow = POW_SCRYPT, .multiplier = 65536},
    {"skein", {NULL}, FAMILY_HEADER, .pow = POW_SKEIN, .multiplier = 1},
    {"skein2", {NULL}, FAMILY_HEADER, .pow = POW_SKEIN2, .multiplier = 1},
    {"whirlpoolx", {NULL}, FAMILY_HEADER, .pow = POW_WHIRLPOOLX, .multiplier = 1},
    {"lyra2re", {"lyra2"}, FAMILY_HEADER, .pow = POW_LYRA2RE, .multiplier = 128},
    {"lyra2rev2", {"lyra2v2"}, FAMILY_HEADER, .pow = POW_LYRA2REV2, .multiplier = 256},
};

const struct algo *algo_find(const char *name)
{
    for (const struct algo *algo = algos; algo < algos + ALGO_COUNT; algo++) {
        if (strcasecmp(name, algo->name) == 0)
            return algo;
        for (size_t i = 0; i < COUNT_OF(algo->aliases) && algo->aliases[i]; i++)
            if (strcasecmp(name, algo->aliases[i]) == 0)
                return algo;
    }
    return NULL;
}
