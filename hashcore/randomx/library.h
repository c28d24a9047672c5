/* librandomx's objects, made with the fastest flags and pages that this machine allows. All three
 * are NULL when memory is short, and are freed with the library's own calls. */
#ifndef HASHCORE_RANDOMX_LIBRARY_H
#define HASHCORE_RANDOMX_LIBRARY_H

#include "hashcore/target.h"

#include <randomx.h>

#define RX_CACHE_BYTES ((u64)256 << 20)
#define RX_DATASET_BYTES ((u64)2080 << 20)

/* `spare` is how much ordinary memory it may take. Reserved huge pages do not count against that.
 * Filling the cache takes up to a second. */
randomx_cache *rx_cache_new(const u8 key[HASH_BYTES], u64 spare);

/* The same, but it is left to be filled. Failing reserved huge pages, it gets transparent ones. */
randomx_dataset *rx_dataset_new(u64 spare);

/* In light mode if `dataset` is NULL. */
randomx_vm *rx_vm_new(randomx_cache *cache, randomx_dataset *dataset);

#endif
