/* What each path answers; docs/openapi.json describes them. Any thread may ask. */
#ifndef SERVER_HTTP_ROUTES_H
#define SERVER_HTTP_ROUTES_H

#include "server/http/access.h"
#include "server/http/response.h"
#include "server/stats/monitor.h"
#include "server/stats/store.h"

#include <pthread.h>

struct site {
    const struct config *config;
    const struct node *node;
    struct monitor *monitor;
    /* One question at a time, so that all callers together take no more of Redis than one can. */
    pthread_mutex_t store_lock;
    struct store store;
};

/* With their escapes undone. */
struct request_words {
    char *list[16];
    size_t count;
    const char *problem; /* or NULL */
};

struct http_request {
    const char *method;
    struct credentials credentials;
    struct request_words path;
    struct request_words query; /* a name, then its value */
};

/* Status 100 asks for the body, which is for the verifier. */
struct response site_answer(struct site *site, const struct http_request *request);

#endif
