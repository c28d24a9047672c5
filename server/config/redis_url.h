#ifndef SERVER_CONFIG_REDIS_URL_H
#define SERVER_CONFIG_REDIS_URL_H

#include <stddef.h>
#include <stdint.h>

#define SENTINELS_MAX 16

struct redis_place {
    char host[256]; /* or a Unix socket's path */
    uint16_t port;  /* 0 for a Unix socket */
};

struct redis_url {
    struct redis_place place; /* unless there are sentinels */
    struct redis_place sentinels[SENTINELS_MAX];
    size_t sentinel_count;
    char master[128];
    const char *sentinel_password; /* not from the URL */
    char user[128], password[512];
    uint64_t database;
};

/* redis://[[USER:]PASSWORD@]HOST[:PORT][/DATABASE] or unix://[[USER:]PASSWORD@]/PATH[?db=DATABASE]
 * or redis+sentinel://[[USER:]PASSWORD@]HOST[:PORT],.../MASTER[/DATABASE]
 * Returns NULL, or what is wrong, in words that do not repeat the password. */
const char *redis_url_parse(struct redis_url *url, const char *text);

#endif
