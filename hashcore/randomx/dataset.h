/* Fills a RandomX dataset on several threads. */
#ifndef HASHCORE_RANDOMX_DATASET_H
#define HASHCORE_RANDOMX_DATASET_H

#include "hashcore/randomx/library.h"

enum fill_pace {
    FILL_GENTLY, /* at low priority */
    FILL_HURRIED,
    FILL_ABANDONED,
};

/* Returns when it is full (true) or abandoned. Any thread may change `pace` meanwhile. */
bool rx_dataset_fill(randomx_dataset *dataset, randomx_cache *cache, unsigned threads,
                     const _Atomic enum fill_pace *pace);

#endif
