#include "hashcore/algo.h"

#include "hashcore/hex.h"

#include <string.h>
#include <strings.h>

const struct algo algos[ALGO_COUNT] = {
    {
        .name = "cn/0",
        .aliases = {"cn", "cryptonight", "cryptonight/0"},
        .min_input = CN_MIN_INPUT,
        .max_input = CN_MAX_INPUT,
        .cryptonight = {.memory = 2 << 20, .iterations = 0x80000, .address_mask = 0x1ffff0},
        .known_answers =
            {
                {76, "f6cb9c11f00543bab31ad730687d5df828118e8e5ed678ff73ae483c23785386"},
                {77, "1e774066f752fbd635433f5ab9e22904c7d7ed1c480a77d4df0e877f6892b1ea"},
                {136, "d9bb0959b68ab1e0d747c3ae0a9977fca475af32a6d9d70787fbece42766f3e3"},
                {407, "40d6b576191fbc8160c95e84f5e1b79a3d9385b9ff7c3f2c808927ea72d4ab2d"},
            },
    },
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

void probe_make(struct probe *probe, const struct algo *algo, unsigned number)
{
    u32 length = algo->known_answers[number % ALGO_KNOWN_ANSWERS].length;
    const char *answer = algo->known_answers[number % ALGO_KNOWN_ANSWERS].hash;
    for (u32 i = 0; i < length; i++)
        probe->input[i] = (u8)i;
    hex_decode(probe->answer, HASH_BYTES, answer, strlen(answer));
    unsigned missed_by = (number + number / ALGO_KNOWN_ANSWERS) % 2;
    probe->item = (struct hash_item){
        .algo = algo,
        .input = probe->input,
        .length = length,
        .target = load64_le(probe->answer + 24) - missed_by,
        .claim = probe->answer,
    };
}

bool probe_passed(const struct probe *probe)
{
    return memcmp(probe->item.hash, probe->answer, HASH_BYTES) == 0 &&
           probe->item.meets_target == hash_meets_target(probe->answer, probe->item.target);
}
