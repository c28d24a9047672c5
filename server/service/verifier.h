/* Hashes for callers who are not miners. Their lines share the engines' batches, and leave room in
 * the queues for the pools' own shares. Threads: any. */
#ifndef SERVER_SERVICE_VERIFIER_H
#define SERVER_SERVICE_VERIFIER_H

#include "proto/fields.h"
#include "server/service/quota.h"
#include "server/service/seed_budget.h"
#include "server/verify/hasher.h"

#include <stdatomic.h>

struct verifier {
    struct hasher *hasher;
    double max_queue_seconds;
    struct quota quota;
    atomic_bool stopping;
    atomic_size_t orders_hashing;
    _Atomic u64 hashed[MAX_ENGINES];
    pthread_mutex_t lock; /* of `seeds`, and held from finding room until filling it */
    struct seed_budget seeds;
};

struct verifier *verifier_new(struct hasher *hasher, double max_queue_seconds);

/* Lines that have not reached an engine get an error from now on. Waits for the others, and a
 * moment more for the answers to be sent. */
void verifier_stop(struct verifier *verifier);

/* Waits for the answers to JSON Lines, whose last must have its newline. What it takes of the quota
 * is added to `own`. If it is denied, nothing was hashed. */
bool verifier_answer(struct verifier *verifier, struct span text, struct holdings *own,
                     struct buffer *answers, struct denial *denial);

/* Returns at once. Unless it is denied, `task` is delivered to its client, who should count it. */
bool verifier_submit(struct verifier *verifier, struct hash_task *task, struct denial *denial);
void verifier_count(struct verifier *verifier, const struct hash_task *task);

#endif
