/* Hashing on the calling thread. Each family is compiled once plainly and, on x86, once more for
 * the instructions that speed it up. */
#ifndef HASHCORE_HOST_H
#define HASHCORE_HOST_H

#include "hashcore/item.h"

#define CN_MAX_WAYS 8

/* Called every millisecond or few of a long hash, which it may hold up. */
struct breather {
    void (*call)(void *context); /* or NULL */
    void *context;
};

/* Hashes 1 to CN_MAX_WAYS items of one algorithm, interleaved, and sets their results.
 * `scratchpads` is 16-byte aligned, with the variant's memory for each item. */
typedef void cryptonight_function(const struct queue *items, void *scratchpads,
                                  struct breather breather);
cryptonight_function cryptonight_portable, cryptonight_aesni;

/* The same for any number of items of one header algorithm. It takes 140 KiB of stack. */
typedef void header_function(const struct queue *items);
header_function header_portable, header_shani;

/* The fastest that this processor can run. */
struct host {
    cryptonight_function *cryptonight;
    header_function *header;
    const char *features; /* in words */
};

struct host host_best(void);

#endif
