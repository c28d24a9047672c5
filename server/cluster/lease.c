#include "server/cluster/lease.h"

#include "server/base/files.h"
#include "server/base/process.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define LASTS_MILLISECONDS "5000"
#define WATCH_SECONDS 0.1

/* The value is the holder, a space and a count of renewals. Returns another's, or nothing. */
#define UNLESS_TAKEN \
    "local held = redis.call('GET', KEYS[1]) " \
    "if held and held:match('^%S*') ~= ARGV[1] then return held end "

struct lease lease_make(unsigned node, int directory)
{
    struct lease lease = {0};
    snprintf(lease.key.text, sizeof lease.key.text, "assay:node:%u:lease", node);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    struct buffer boot = {0};
    struct stat status = {0};
    read_file("/proc/sys/kernel/random/boot_id", 64, &boot, &(struct failure){""});
    fstat(directory, &status);
    snprintf(lease.holder, sizeof lease.holder, "%.*s/%.36s/%jx/%jx", (int)strcspn(host, " "), host,
             boot.size ? boot.data : "", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    buffer_free(&boot);
    return lease;
}

enum lease_result lease_renew(struct lease *lease, redisContext *redis, struct failure *failure)
{
    redisReply *other = redis_call(
        redis, failure, "EVAL %s 1 %s %s %" PRIu64,
        UNLESS_TAKEN
        "redis.call('SET', KEYS[1], ARGV[1] .. ' ' .. ARGV[2], 'PX', " LASTS_MILLISECONDS ")",
        lease->key.text, lease->holder, ++lease->renewals);
    enum lease_result result = !other ? LEASE_UNKNOWN : other->str ? LEASE_TAKEN : LEASE_HELD;
    if (result == LEASE_TAKEN)
        failure_set(failure, "%s", other->str);
    redis_succeeded(other);
    return result;
}

enum lease_result lease_claim(struct lease *lease, redisContext *redis, struct failure *failure)
{
    enum lease_result result = lease_renew(lease, redis, failure);
    for (struct failure first = *failure; result == LEASE_TAKEN &&
                                          strcmp(first.text, failure->text) == 0 &&
                                          !stop_requested(WATCH_SECONDS);)
        result = lease_renew(lease, redis, failure);
    return result;
}

void lease_release(const struct lease *lease, redisContext *redis)
{
    redis_succeeded(redis_call(redis, &(struct failure){""}, "EVAL %s 1 %s %s",
                               UNLESS_TAKEN "redis.call('DEL', KEYS[1])", lease->key.text,
                               lease->holder));
}
