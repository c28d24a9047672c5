/* What the callers who want only hashes may hold at once, each and all together. Threads: any. */
#ifndef SERVER_SERVICE_QUOTA_H
#define SERVER_SERVICE_QUOTA_H

#include "hashcore/failure.h"

#include <pthread.h>

enum resource { REQUESTS, BODY_BYTES, BODY_LINES, HASHING_SECONDS, RESOURCES };

#define BODY_BYTES_MAX (16 << 20)

struct denial {
    unsigned retry_seconds; /* 0 if the request is too large ever to be taken */
    struct failure why;
};

/* For `return DENY(...)`. */
#define DENY(denial, retry, ...) \
    ((denial)->retry_seconds = (retry), FAIL(&(denial)->why, __VA_ARGS__))

/* One request's. Zeroed to begin with. */
struct holdings {
    double of[RESOURCES];
};

struct quota {
    pthread_mutex_t lock;
    struct holdings all;
};

bool quota_take(struct quota *quota, struct holdings *own, enum resource resource, double amount,
                struct denial *denial);
void quota_give_back(struct quota *quota, struct holdings *own);
bool quota_is_idle(struct quota *quota);

#endif
