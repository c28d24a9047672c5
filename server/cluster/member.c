#include "server/cluster/member.h"

#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/cluster/lease.h"

#include <inttypes.h>
#include <semaphore.h>

#define BANS_KEY "assay:bans"
/* Random, and new at each change, so that the bans are read only when they differ. */
#define EDITION_KEY "assay:bans:edition"

struct member {
    const struct config *config;
    struct warden *warden;
    pthread_t thread;
    sem_t stop;
    redisContext *redis;
    struct lease lease;
    bool has_twin;
    char edition[32];
};

static void describe_twin(const struct member *member, struct failure *failure)
{
    failure_set(failure, "node %u is already running, on %.*s; give each node its own number",
                member->config->node, (int)strcspn(failure->text, "/"), failure->text);
}

static bool keep_lease(struct member *member, struct failure *failure)
{
    enum lease_result result = lease_renew(&member->lease, member->redis, failure);
    if (result == LEASE_TAKEN && !member->has_twin) {
        describe_twin(member, failure);
        log_line(LOG_ERROR, "%s", failure->text);
    }
    member->has_twin = result == LEASE_TAKEN;
    return result != LEASE_UNKNOWN;
}

static bool send_bans(struct member *member, struct failure *failure)
{
    redisContext *redis = member->redis;
    json_t *changes = warden_changes(member->warden), *until;
    const char *name;
    bool sent = true;
    json_object_foreach (changes, name, until)
        sent = sent && redis_succeeded(redis_call(redis, failure, "ZADD " BANS_KEY " %lld %s",
                                                  json_integer_value(until), name));
    u64 edition;
    random_bytes(&edition, sizeof edition);
    sent = sent &&
           (!json_object_size(changes) ||
            (redis_succeeded(redis_call(redis, failure, "ZREMRANGEBYSCORE " BANS_KEY " -inf %lld",
                                        (long long)time(NULL))) &&
             redis_succeeded(
                 redis_call(redis, failure, "ZREMRANGEBYRANK " BANS_KEY " 0 %d", -BANS_MAX - 1)) &&
             redis_succeeded(redis_call(redis, failure, "SET " EDITION_KEY " %" PRIu64, edition))));
    if (sent)
        warden_changes_sent(member->warden, changes);
    json_decref(changes);
    return sent;
}

static bool fetch_bans(struct member *member, struct failure *failure)
{
    redisReply *edition = redis_call(member->redis, failure, "GET " EDITION_KEY);
    if (!edition || !edition->str || strcmp(edition->str, member->edition) == 0)
        return redis_succeeded(edition);
    redisReply *list = redis_call(member->redis, failure, "ZRANGE " BANS_KEY " 0 -1 WITHSCORES");
    if (list) {
        json_t *bans = json_object();
        for (size_t i = 0; i + 1 < list->elements; i += 2)
            json_object_set_new(bans, list->element[i]->str,
                                json_integer(strtoll(list->element[i + 1]->str, NULL, 10)));
        warden_adopt(member->warden, bans);
        snprintf(member->edition, sizeof member->edition, "%s", edition->str);
    }
    freeReplyObject(edition);
    return redis_succeeded(list);
}

/* The recorder tells of trouble with Redis. */
static void exchange(struct member *member)
{
    struct failure failure;
    if (!member->redis && !(member->redis = redis_connect(&member->config->redis, &failure)))
        return;
    if (keep_lease(member, &failure) && send_bans(member, &failure) && fetch_bans(member, &failure))
        return;
    redisFree(member->redis);
    member->redis = NULL;
}

static void *work(void *argument)
{
    struct member *member = argument;
    for (;;) {
        struct timespec until = timespec_of(monotonic_seconds() + LEASE_RENEWAL_SECONDS);
        if (sem_clockwait(&member->stop, CLOCK_MONOTONIC, &until) == 0)
            break;
        exchange(member);
    }
    if (member->redis && send_bans(member, &(struct failure){""}))
        lease_release(&member->lease, member->redis);
    return NULL;
}

struct member *member_start(const struct config *config, int directory, struct warden *warden,
                            struct failure *failure)
{
    struct member *member = NEW(struct member);
    member->config = config;
    member->warden = warden;
    member->lease = lease_make(config->node, directory);
    member->redis = redis_connect(&config->redis, failure);
    enum lease_result result =
        member->redis ? lease_claim(&member->lease, member->redis, failure) : LEASE_UNKNOWN;
    if (result != LEASE_HELD || !fetch_bans(member, failure)) {
        redisFree(member->redis);
        member->redis = NULL;
    }
    if (result == LEASE_TAKEN) {
        describe_twin(member, failure);
        free(member);
        return NULL;
    }
    sem_init(&member->stop, 0, 0);
    member->thread = start_thread("member", work, member);
    return member;
}

void member_stop(struct member *member)
{
    sem_post(&member->stop);
    pthread_join(member->thread, NULL);
    redisFree(member->redis);
    free(member);
}
