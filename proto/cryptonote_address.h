/* CryptoNote addresses, and what is known of Monero's networks. */
#ifndef PROTO_CRYPTONOTE_ADDRESS_H
#define PROTO_CRYPTONOTE_ADDRESS_H

#include "hashcore/dialect.h"

#include <stddef.h>

#define CN_PREFIXES_MAX 8

/* The numbers that a network's addresses start with. */
struct cn_network {
    u64 prefixes[CN_PREFIXES_MAX];
    size_t prefix_count;
    bool is_monero; /* then they are for standard, integrated and sub-addresses, in that order */
};

/* These return NULL, or what is wrong in words that need no JSON escaping. */

/* The network of a pool's own address: one of Monero's, or else that address's prefix alone. */
const char *cn_network_of(struct cn_network *network, const char *address);
const char *cn_address_check(const struct cn_network *network, const char *address);

/* The name of the algorithm that Monero's blocks of a version need, or NULL if it is not known. */
const char *monero_algo(u32 version);

#endif
