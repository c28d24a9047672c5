#ifndef SERVER_CONFIG_REDIS_URL_H
#define SERVER_CONFIG_REDIS_URL_H

#include <stdint.h>

struct redis_url {
    char host[256]; /* or a Unix socket's path */
    uint16_t port;  /* 0 for a Unix socket */
    char user[128], password[512];
    uint64_t database;
};

/* redis://[[USER:]PASSWORD@]HOST[:PORT][/DATABASE] or unix://[[USER:]PASSWORD@]/PATH[?db=DATABASE]
 * Returns NULL, or what is wrong, in words that do not repeat the password. */
const char *redis_url_parse(struct redis_url *url, const char *text);

#endif
