/* CryptoNight on one core. */
#ifndef HASHCORE_CRYPTONIGHT_HOST_H
#define HASHCORE_CRYPTONIGHT_HOST_H

#include "hashcore/item.h"

#define CN_MAX_WAYS 8

/* Hashes 1 to CN_MAX_WAYS items of one algorithm, interleaved, and sets their results.
 * `scratchpads` is 16-byte aligned, with the variant's memory for each item. */
typedef void cn_host_function(struct hash_item *const *items, unsigned ways, void *scratchpads);

cn_host_function cn_hash_portable;
cn_host_function cn_hash_aesni;

/* The fastest of those that this processor can run. */
cn_host_function *cn_host_best(void);

#endif
