/* Items whose right result is known, to test an engine with. CryptoNight's answers are in the
 * algorithm table; a header's is quick enough to get from the host. RandomX, which runs on no
 * device, has none. */
#ifndef HASHCORE_PROBE_H
#define HASHCORE_PROBE_H

#include "hashcore/algo.h"

/* This many, numbered from 0, cover each known answer with its target just met and just missed. For
 * a header algorithm the first half are headers and the second half shares. */
#define PROBES (2 * ALGO_KNOWN_ANSWERS)

/* It must not move once made. */
struct probe {
    struct hash_item item;
    u8 input[ALGO_MAX_INPUT];
    struct header_share share;
    u8 answer[HASH_BYTES];
};

void probe_make(struct probe *probe, const struct algo *algo, unsigned number);
bool probe_passed(const struct probe *probe);

/* A job of the usual size, with 12 branches, for tests and measurements. It is never freed. */
const struct header_work *sample_work(void);

#endif
