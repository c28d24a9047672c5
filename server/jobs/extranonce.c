#include "server/jobs/extranonce.h"

#include "server/base/files.h"
#include "server/ledger/redis.h"

#include <errno.h>
#include <string.h>

static enum epoch_result read_from_redis(const struct config *config, uint64_t *last,
                                         struct failure *failure)
{
    redisContext *redis = redis_connect(&config->redis, failure);
    bool read =
        redis && redis_number(redis, redis_node_key(config->node).text, "epoch", last, failure);
    redisFree(redis);
    return read ? EPOCH_CLAIMED : EPOCH_NEEDS_REDIS;
}

static enum epoch_result read_last(const struct config *config, uint64_t *last,
                                   struct failure *failure)
{
    struct path path = path_join(config->data_dir, "epoch");
    struct buffer text = {0};
    enum epoch_result result = EPOCH_FAILED;
    if (read_file(path.text, 64, &text, failure)) {
        text.data[strcspn(text.data, "\n")] = '\0';
        if (parse_unsigned(text.data, INT64_MAX, last))
            result = EPOCH_CLAIMED;
        else
            failure_set(failure, "%s is damaged; delete it to take the epoch from Redis",
                        path.text);
    } else if (errno == ENOENT) {
        result = read_from_redis(config, last, failure);
    }
    buffer_free(&text);
    return result;
}

enum epoch_result extranonces_open(struct extranonces *extranonces, const struct config *config,
                                   struct failure *failure)
{
    uint64_t last;
    enum epoch_result result = read_last(config, &last, failure);
    if (result != EPOCH_CLAIMED)
        return result;
    /* The clock covers a record that is behind: a restored disk, or a Redis that missed some
     * starts. */
    uint64_t now = (uint64_t)time(NULL), epoch = now > last ? now : last + 1;
    if (epoch > UINT32_MAX) {
        failure_set(failure, "node %u has used up its epochs; give it another id", config->node);
        return EPOCH_FAILED;
    }
    *extranonces = (struct extranonces){.node = config->node, .epoch = (uint32_t)epoch};
    char text[16];
    int size = snprintf(text, sizeof text, "%u\n", extranonces->epoch);
    return replace_file(config->data_dir, "epoch", text, (size_t)size, failure) ? EPOCH_CLAIMED
                                                                                : EPOCH_FAILED;
}

void extranonce_next(struct extranonces *extranonces, uint8_t extranonce[EXTRANONCE_BYTES])
{
    store_be(extranonce, extranonces->node, 2);
    store_be(extranonce + 2, extranonces->epoch, 4);
    store_be(extranonce + 6,
             atomic_fetch_add_explicit(&extranonces->counter, 1, memory_order_relaxed), 6);
}
