#include "server/cluster/warden.h"

#include "hashcore/engine.h"
#include "proto/memory.h"
#include "server/base/log.h"
#include "server/ledger/redis.h"

#include <math.h>
#include <pthread.h>

enum {
    STRIKE_RECORDS_MAX = 100000,
    RIGS_WORTH_A_SOURCE = 5, /* of strikes, so that changing names does not help */
};

/* Each table is a JSON object from names to integers. */
struct warden {
    pthread_mutex_t lock;
    json_t *connections, *vouchers;
    json_t *strikes;
    double strikes_since;
    json_t *bans, *changes;
};

struct warden *warden_open(void)
{
    struct warden *warden = NEW(struct warden);
    *warden = (struct warden){
        PTHREAD_MUTEX_INITIALIZER, json_object(),           json_object(), json_object(),
        .bans = json_object(),     .changes = json_object()};
    return warden;
}

void warden_close(struct warden *warden)
{
    json_t *tables[] = {warden->connections, warden->vouchers, warden->strikes, warden->bans,
                        warden->changes};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        json_decref(tables[i]);
    free(warden);
}

static json_int_t value_of(const json_t *table, const char *name)
{
    return json_integer_value(json_object_get(table, name));
}

static json_int_t add_to(json_t *table, const char *name, json_int_t amount)
{
    json_int_t sum = value_of(table, name) + amount;
    if (sum)
        json_object_set_new(table, name, json_integer(sum));
    else
        json_object_del(table, name);
    return sum;
}

bool warden_enter(struct warden *warden, struct host_address host, u64 most)
{
    struct address_text source = source_format(host);
    pthread_mutex_lock(&warden->lock);
    bool has_room = (u64)value_of(warden->connections, source.text) < most;
    add_to(warden->connections, source.text, has_room);
    pthread_mutex_unlock(&warden->lock);
    if (!has_room)
        log_line(LOG_WARNING, "refusing %s: it has max_connections_per_address open", source.text);
    return has_room;
}

void warden_vouch(struct warden *warden, struct host_address host)
{
    struct address_text source = source_format(host);
    pthread_mutex_lock(&warden->lock);
    add_to(warden->vouchers, source.text, 1);
    pthread_mutex_unlock(&warden->lock);
}

void warden_leave(struct warden *warden, struct host_address host, bool vouched)
{
    struct address_text source = source_format(host);
    pthread_mutex_lock(&warden->lock);
    add_to(warden->connections, source.text, -1);
    add_to(warden->vouchers, source.text, -(json_int_t)vouched);
    pthread_mutex_unlock(&warden->lock);
}

static struct buffer name_of(struct rig rig)
{
    struct buffer name = {0};
    char *miner = redis_escape(rig.miner), *worker = redis_escape(rig.worker);
    buffer_printf(&name, "%s %s.%s", source_format(rig.host).text, miner, worker);
    free(miner);
    free(worker);
    return name;
}

static void drop_ended(json_t *bans)
{
    const char *name;
    json_t *until;
    void *next;
    json_object_foreach_safe(bans, next, name, until) if (json_integer_value(until) &&
                                                          json_integer_value(until) <= time(NULL))
        json_object_del(bans, name);
}

static void ban(struct warden *warden, const char *name, struct ban_rules rules)
{
    json_object_del(warden->strikes, name);
    if (json_object_size(warden->bans) >= BANS_MAX) {
        drop_ended(warden->bans);
        drop_ended(warden->changes);
    }
    if (json_object_size(warden->bans) >= BANS_MAX)
        return;
    json_int_t until = time(NULL) + (json_int_t)ceil(rules.seconds);
    json_object_set_new(warden->bans, name, json_integer(until));
    json_object_set_new(warden->changes, name, json_integer(until));
    log_line(LOG_WARNING, "%s is banned for %g seconds, for forged or malformed shares", name,
             rules.seconds);
}

static bool is_barred(const struct warden *warden, const char *source, const char *rig)
{
    return value_of(warden->bans, source) > time(NULL) || value_of(warden->bans, rig) > time(NULL);
}

bool warden_strike(struct warden *warden, struct rig rig, struct ban_rules rules)
{
    struct address_text source = source_format(rig.host);
    struct buffer name = name_of(rig);
    pthread_mutex_lock(&warden->lock);
    if (monotonic_seconds() - warden->strikes_since > rules.seconds ||
        json_object_size(warden->strikes) >= STRIKE_RECORDS_MAX) {
        json_object_clear(warden->strikes);
        warden->strikes_since = monotonic_seconds();
    }
    bool barred = is_barred(warden, source.text, name.data);
    bool rig_is_out = !barred && (u64)add_to(warden->strikes, name.data, 1) >= rules.strikes;
    bool all_are_out =
        !barred && !value_of(warden->vouchers, source.text) &&
        (u64)add_to(warden->strikes, source.text, 1) >= RIGS_WORTH_A_SOURCE * rules.strikes;
    if (rig_is_out)
        ban(warden, name.data, rules);
    if (all_are_out)
        ban(warden, source.text, rules);
    pthread_mutex_unlock(&warden->lock);
    buffer_free(&name);
    return barred || rig_is_out || all_are_out;
}

bool warden_bars(struct warden *warden, struct rig rig)
{
    struct buffer name = name_of(rig);
    pthread_mutex_lock(&warden->lock);
    bool barred = is_barred(warden, source_format(rig.host).text, name.data);
    pthread_mutex_unlock(&warden->lock);
    buffer_free(&name);
    return barred;
}

json_t *warden_list(struct warden *warden)
{
    json_t *list = json_array(), *until;
    const char *name;
    pthread_mutex_lock(&warden->lock);
    drop_ended(warden->bans);
    json_object_foreach (warden->bans, name, until) {
        size_t size = strcspn(name, " ");
        json_array_append_new(list, json_pack("{ss% ss* sI}", "source", name, size, "rig",
                                              name[size] ? name + size + 1 : NULL, "until",
                                              json_integer_value(until)));
    }
    pthread_mutex_unlock(&warden->lock);
    return list;
}

size_t warden_lift(struct warden *warden, struct host_address host)
{
    struct address_text source = source_format(host);
    size_t size = strlen(source.text), lifted = 0;
    const char *name;
    json_t *until;
    void *next;
    pthread_mutex_lock(&warden->lock);
    drop_ended(warden->bans);
    json_object_del(warden->strikes, source.text);
    json_object_foreach_safe(warden->bans, next, name, until)
    {
        if (strcspn(name, " ") == size && memcmp(name, source.text, size) == 0) {
            json_object_set_new(warden->changes, name, json_integer(0));
            json_object_del(warden->bans, name);
            lifted++;
        }
    }
    pthread_mutex_unlock(&warden->lock);
    return lifted;
}

json_t *warden_changes(struct warden *warden)
{
    pthread_mutex_lock(&warden->lock);
    json_t *changes = json_deep_copy(warden->changes);
    pthread_mutex_unlock(&warden->lock);
    return changes;
}

void warden_changes_sent(struct warden *warden, json_t *changes)
{
    const char *name;
    json_t *until;
    pthread_mutex_lock(&warden->lock);
    json_object_foreach (changes, name, until)
        if (json_equal(until, json_object_get(warden->changes, name)))
            json_object_del(warden->changes, name);
    pthread_mutex_unlock(&warden->lock);
}

void warden_adopt(struct warden *warden, json_t *shared)
{
    const char *name;
    json_t *until;
    pthread_mutex_lock(&warden->lock);
    json_decref(warden->bans);
    warden->bans = shared;
    json_object_foreach (warden->changes, name, until) {
        if (json_integer_value(until))
            json_object_set(shared, name, until);
        else
            json_object_del(shared, name);
    }
    pthread_mutex_unlock(&warden->lock);
}
