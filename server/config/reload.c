#include "server/config/reload.h"

static const char *const node_keys[] = {"max_connections",
                                        "max_connections_per_address",
                                        "never_ban",
                                        "bans",
                                        "drain_seconds",
                                        "log",
                                        NULL};
static const char *const port_keys[] = {"difficulty",
                                        "min_difficulty",
                                        "max_difficulty",
                                        "vardiff",
                                        "share_seconds",
                                        "reconnect_to",
                                        "proxy_from",
                                        "tls",
                                        NULL};

static void take_keys(json_t *to, const json_t *from, const char *const *keys)
{
    for (; from && *keys; keys++)
        if (json_object_set(to, *keys, json_object_get(from, *keys)) != 0)
            json_object_del(to, *keys);
}

/* Of a member that is an object. Either document may lack it. */
static void take_inner_key(json_t *to, const json_t *from, const char *member, const char *key)
{
    json_t *value = json_object_get(json_object_get(from, member), key);
    if (value && !json_object_get(to, member))
        json_object_set_new(to, member, json_object());
    if (json_object_set(json_object_get(to, member), key, value) != 0)
        json_object_del(json_object_get(to, member), key);
}

/* The entry of `list` with the same `key` as `like`; the one at `index` for preference. */
static const json_t *counterpart(const json_t *list, const json_t *like, const char *key,
                                 size_t index)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, (index + i) % json_array_size(list));
        if (json_equal(json_object_get(entry, key), json_object_get(like, key)))
            return entry;
    }
    return NULL;
}

static void take_ports(json_t *document, const json_t *file)
{
    size_t i, j;
    json_t *pool, *port;
    json_array_foreach (json_object_get(document, "pools"), i, pool) {
        const json_t *theirs =
            json_object_get(counterpart(json_object_get(file, "pools"), pool, "name", i), "ports");
        json_array_foreach (json_object_get(pool, "ports"), j, port)
            take_keys(port, counterpart(theirs, port, "listen", j), port_keys);
    }
}

static void name_differences(struct buffer *names, json_t *document, json_t *file)
{
    json_t *both = json_copy(document), *value;
    const char *key;
    json_object_update(both, file);
    json_object_foreach (both, key, value)
        if (!json_equal(json_object_get(document, key), json_object_get(file, key)))
            buffer_printf(names, "%s%s", names->size ? ", " : "", key);
    json_decref(both);
}

bool config_reload(struct config *next, const struct config *running, const char *path,
                   struct buffer *ignored, struct failure *failure)
{
    struct config file;
    if (!config_load(&file, path, failure))
        return false;
    json_t *document = json_deep_copy(running->document);
    take_keys(document, file.document, node_keys);
    take_inner_key(document, file.document, "http", "admin_token");
    take_inner_key(document, file.document, "verify", "token");
    take_ports(document, file.document);
    name_differences(ignored, document, file.document);
    config_free(&file);
    if (!config_read(next, document, failure))
        return false;
    next->loops = running->loops; /* its default follows the usable cores, which can change */
    return true;
}
