#include "server/cli/private_redis.h"

#include "server/ledger/redis.h"

#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_ATTEMPTS = 1000, ATTEMPT_MICROSECONDS = 10000 };

__attribute__((noreturn)) static void become_redis(const struct private_redis *redis)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0); /* Ctrl-C is for us: Redis has to stay until the last share is in */
    execlp("redis-server", "redis-server", "--port", "0", "--unixsocket", redis->url.place.host,
           "--dir", redis->directory.text, "--logfile", "redis.log", "--save", "", (char *)NULL);
    _exit(EXIT_FAILURE);
}

static bool wait_until_up(struct private_redis *redis, struct failure *failure)
{
    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        redisContext *connection = redis_connect(&redis->url, failure);
        if (connection) {
            redisFree(connection);
            return true;
        }
        if (redis->process < 0 || waitpid(redis->process, NULL, WNOHANG) != 0) {
            redis->process = 0;
            return FAIL(failure, "cannot start redis-server; is it installed and on the PATH?");
        }
        usleep(ATTEMPT_MICROSECONDS);
    }
    return false;
}

bool private_redis_start(struct private_redis *redis, struct failure *failure)
{
    const char *base = getenv("TMPDIR");
    enum { BASE_MAX = 80 }; /* a socket's path has 107 bytes at most */
    *redis = (struct private_redis){
        .directory =
            path_join(base && *base == '/' && strnlen(base, BASE_MAX) < BASE_MAX ? base : "/tmp",
                      "assay-XXXXXX")};
    if (!mkdtemp(redis->directory.text))
        return file_failure(failure, "create", redis->directory.text);
    snprintf(redis->url.place.host, sizeof redis->url.place.host, "%.200s/redis.sock",
             redis->directory.text);
    redis->process = fork();
    if (redis->process == 0)
        become_redis(redis);
    if (wait_until_up(redis, failure))
        return true;
    private_redis_stop(redis);
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void private_redis_stop(struct private_redis *redis)
{
    if (redis->process > 0) {
        kill(redis->process, SIGKILL);
        waitpid(redis->process, NULL, 0);
    }
    nftw(redis->directory.text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
