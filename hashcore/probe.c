#include "hashcore/probe.h"

#include "hashcore/hex.h"
#include "hashcore/host.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static struct header_work *sample;

static void make_sample(void)
{
    enum { BRANCHES = 12, COINBASE = 250, OFFSET = 67 };
    u8 bytes[32 * BRANCHES];
    for (u32 i = 0; i < sizeof bytes; i++)
        bytes[i] = i - OFFSET < EXTRANONCE_MAX ? 0 : (u8)(i * i + i / 7);
    sample = header_work_new(&(struct header_parts){bytes, COINBASE, OFFSET, EXTRANONCE_MAX, bytes,
                                                    BRANCHES, bytes, 0x1d00ffff});
    if (!sample)
        abort();
}

const struct header_work *sample_work(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_sample);
    return sample;
}

static void answer_header(struct probe *probe, unsigned number)
{
    struct hash_item *item = &probe->item;
    item->length = HEADER_BYTES;
    item->input += number;
    if (number >= PROBES / 2) {
        item->work = sample_work();
        item->share = &probe->share;
        probe->share = header_share_make(item->work, item->input, 2, 3, number);
    }
    struct queue alone = {0};
    queue_push(&alone, &item->link);
    host_best().header(&alone);
    memcpy(probe->answer, item->hash, HASH_BYTES);
    memset(item->hash, 0, HASH_BYTES);
}

void probe_make(struct probe *probe, const struct algo *algo, unsigned number)
{
    for (u32 i = 0; i < sizeof probe->input; i++)
        probe->input[i] = (u8)i;
    probe->item = (struct hash_item){.algo = algo, .input = probe->input, .claim = probe->answer};
    if (algo->family == FAMILY_HEADER) {
        answer_header(probe, number);
    } else {
        const char *answer = algo->known_answers[number % ALGO_KNOWN_ANSWERS].hash;
        probe->item.length = algo->known_answers[number % ALGO_KNOWN_ANSWERS].length;
        probe->item.height = probe->item.length;
        hex_decode(probe->answer, HASH_BYTES, answer, strlen(answer));
    }
    unsigned missed_by = (number + number / ALGO_KNOWN_ANSWERS) % 2;
    probe->item.target = load64_le(probe->answer + 24) - missed_by;
}

bool probe_passed(const struct probe *probe)
{
    return memcmp(probe->item.hash, probe->answer, HASH_BYTES) == 0 &&
           probe->item.meets_target == hash_meets_target(probe->answer, probe->item.target);
}
