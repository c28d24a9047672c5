/* Times an algorithm on fresh random inputs, and checks a sample of the results on the CPU. */
#ifndef SERVER_LOAD_TRIAL_H
#define SERVER_LOAD_TRIAL_H

#include "cl/workshop.h"
#include "server/verify/hasher.h"

struct trial {
    double latency; /* seconds for one batch alone: the median */
    double rate;    /* hashes a second */
};

/* One batch at a time for about `seconds`. For a header algorithm each item is a whole share, with
 * its coinbase and 12 branches. */
bool trial_of_batches(struct hasher *hasher, const struct algo *algo, size_t batch, double seconds,
                      struct trial *trial, struct failure *failure);

/* The rate with the engines never idle. */
bool trial_of_stream(struct hasher *hasher, const struct algo *algo, double seconds,
                     struct trial *trial, struct failure *failure);

/* Bare headers through header_batch, from pinned host memory to hashes and verdicts there. */
bool trial_of_arrays(const struct device *device, const struct gpu_options *options,
                     const struct algo *algo, double seconds, struct trial *trial,
                     struct failure *failure);

#endif
