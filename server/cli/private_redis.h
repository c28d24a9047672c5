/* A throw-away redis-server in a temporary directory, reached only through a Unix socket. */
#ifndef SERVER_CLI_PRIVATE_REDIS_H
#define SERVER_CLI_PRIVATE_REDIS_H

#include "server/base/files.h"
#include "server/config/redis_url.h"

#include <sys/types.h>

struct private_redis {
    struct path directory; /* others may keep files here too */
    struct redis_url url;
    pid_t process;
};

/* Returns once it answers. Call before any thread starts. */
bool private_redis_start(struct private_redis *redis, struct failure *failure);
/* Also deletes the directory and all in it. */
void private_redis_stop(struct private_redis *redis);

#endif
