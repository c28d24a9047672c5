#include "server/service/quota.h"

static const struct {
    const char *unit;
    double each, all;
} limits[RESOURCES] = {
    [REQUESTS] = {"requests", 1, 192},
    [BODY_BYTES] = {"bytes", BODY_BYTES_MAX, 4 * BODY_BYTES_MAX},
    [BODY_LINES] = {"lines", 1 << 16, 1 << 18},
    [HASHING_SECONDS] = {"seconds of hashing", 60, 120},
};

bool quota_take(struct quota *quota, struct holdings *own, enum resource resource, double amount,
                struct denial *denial)
{
    if (own->of[resource] + amount > limits[resource].each)
        return DENY(denial, 0, "a request may hold up to %.0f %s", limits[resource].each,
                    limits[resource].unit);
    pthread_mutex_lock(&quota->lock);
    bool has_room = quota->all.of[resource] + amount <= limits[resource].all;
    if (has_room) {
        quota->all.of[resource] += amount;
        own->of[resource] += amount;
    }
    pthread_mutex_unlock(&quota->lock);
    return has_room || DENY(denial, 1, "all callers together may have up to %.0f %s under way",
                            limits[resource].all, limits[resource].unit);
}

void quota_give_back(struct quota *quota, struct holdings *own)
{
    pthread_mutex_lock(&quota->lock);
    for (size_t i = 0; i < RESOURCES; i++)
        quota->all.of[i] -= own->of[i];
    pthread_mutex_unlock(&quota->lock);
    *own = (struct holdings){0};
}

bool quota_is_idle(struct quota *quota)
{
    pthread_mutex_lock(&quota->lock);
    bool is_idle = quota->all.of[REQUESTS] == 0;
    pthread_mutex_unlock(&quota->lock);
    return is_idle;
}
