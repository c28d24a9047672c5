#include "server/config/config.h"

#include "proto/json_mistake.h"
#include "proto/json_text.h"
#include "proto/memory.h"
#include "server/base/files.h"
#include "server/base/process.h"
#include "server/config/section.h"

#include <math.h>
#include <string.h>

enum { CONFIG_FILE_MAX = 1 << 20, POOL_NAME_MAX = 32, DATA_DIR_MAX = 1024 };

static void read_difficulties(struct port_config *port, struct section *section, bool whole)
{
    struct work least = {.whole = whole, .fraction = !whole},
                most = {.whole = port->short_targets ? UINT32_MAX : INT64_MAX};
    struct work start = section_difficulty(section, "difficulty", whole, least, most, least);
    u128 step = work_units(least), hundredth = (work_units(start) / step + 99) / 100 * step;
    port->difficulty = start;
    port->min_difficulty = section_difficulty(section, "min_difficulty", whole, least, start,
                                              work_of_units(hundredth));
    port->max_difficulty = section_difficulty(section, "max_difficulty", whole, start, most, most);
}

#define PORT_KEYS \
    "listen, difficulty, min_difficulty, max_difficulty, vardiff, share_seconds, proxy_from, " \
    "tls, "

static void read_cryptonote_keys(struct port_config *port, struct section *section)
{
    section_expect(section, PORT_KEYS "target_digits, nicehash", "listen, difficulty");
    uint64_t digits = section_integer(section, "target_digits", 0, INT64_MAX, 16);
    if (digits != 8 && digits != 16)
        section_mistake(section, "target_digits", "must be 8 or 16");
    port->short_targets = digits == 8;
    port->nicehash = section_flag(section, "nicehash", false);
}

static void read_v1_keys(struct port_config *port, struct section *section)
{
    section_expect(section, PORT_KEYS "reconnect_to", "listen, difficulty");
    struct section place = section_child(section, "reconnect_to");
    section_expect(&place, "host, port", place.object ? "host, port" : "");
    port->reconnect_host = section_text(&place, "host", NULL);
    port->reconnect_port = (uint16_t)section_integer(&place, "port", 1, UINT16_MAX, 0);
}

static void read_tls(struct port_config *port, struct section *section)
{
    struct section tls = section_child(section, "tls");
    section_expect(&tls, "certificate, key", tls.object ? "certificate" : "");
    const char *certificate = section_text(&tls, "certificate", NULL);
    struct failure failure;
    if (certificate && !(port->tls = tls_context_load(
                             certificate, section_text(&tls, "key", certificate), &failure)))
        section_mistake(section, "tls", "%s", failure.text);
}

static void read_port(struct config *config, const struct pool_config *pool,
                      struct section *section)
{
    struct port_config port = {.pool = pool, .index = config->port_count};
    bool is_v1 = pool->algo->family == FAMILY_HEADER;
    (is_v1 ? read_v1_keys : read_cryptonote_keys)(&port, section);
    port.listen = section_listen(section);
    read_difficulties(&port, section, !is_v1);
    port.proxy_from = section_networks(section, "proxy_from");
    read_tls(&port, section);
    port.vardiff = section_flag(section, "vardiff", true);
    port.share_seconds = section_number(section, "share_seconds", 0.1, 120, 10);
    struct address_text listen = address_format(&port.listen);
    for (size_t i = 0; i < config->port_count && address_port(&port.listen); i++)
        if (strcmp(address_format(&config->ports[i].listen).text, listen.text) == 0)
            section_mistake(section, "listen", "another port listens on %s", listen.text);
    config->ports = must_have(reallocarray(config->ports, config->port_count + 1, sizeof port));
    config->ports[config->port_count++] = port;
}

static void read_pool_name(struct config *config, struct pool_config *pool, struct section *section)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    pool->name = section_text(section, "name", "");
    if (pool->name[strspn(pool->name, allowed)] || strlen(pool->name) > POOL_NAME_MAX)
        section_mistake(section, "name", "must be up to %d letters, digits and _ . -",
                        POOL_NAME_MAX);
    for (size_t i = 0; i < pool->index; i++)
        if (strcmp(config->pools[i].name, pool->name) == 0)
            section_mistake(section, "name", "another pool is called \"%s\"", pool->name);
}

static const struct algo *read_algo(struct section *section)
{
    const char *name = section_text(section, "algo", "");
    const struct algo *algo = algo_find(name);
    if (algo)
        return algo;
    struct buffer known = {0};
    for (size_t i = 0; i < ALGO_COUNT; i++)
        buffer_printf(&known, " %s", algos[i].name);
    section_mistake(section, "algo", "unknown algorithm \"%.40s\"; known:%s", name, known.data);
    buffer_free(&known);
    return algos;
}

static void read_forks(struct pool_config *pool, struct section *section)
{
    size_t count = json_array_size(section_list(section, "forks"));
    if (count > FORKS_MAX)
        section_mistake(section, "forks", "can hold up to %d", FORKS_MAX);
    for (u64 least = 1; pool->fork_count < count && pool->fork_count < FORKS_MAX;
         pool->fork_count++) {
        struct section entry = section_element(section, "forks", pool->fork_count);
        struct fork *fork = &pool->forks[pool->fork_count];
        section_expect(&entry, "version, algo", "version, algo");
        fork->version = section_integer(&entry, "version", least, UINT32_MAX, least);
        least = fork->version + 1;
        fork->algo = read_algo(&entry);
        if ((fork->algo->family == FAMILY_HEADER) != (pool->algo->family == FAMILY_HEADER))
            section_mistake(&entry, "algo", "is mined over another kind of stratum than %s",
                            pool->algo->name);
    }
}

const struct algo *pool_algo_at(const struct pool_config *pool, u64 version)
{
    const struct algo *algo = pool->algo;
    for (size_t i = 0; i < pool->fork_count && pool->forks[i].version <= version; i++)
        algo = pool->forks[i].algo;
    return algo;
}

static void read_pool(struct config *config, struct pool_config *pool, struct section *section)
{
    section_expect(section, "name, algo, forks, source, ports, layout, coin",
                   "name, algo, source, ports");
    read_pool_name(config, pool, section);
    pool->algo = read_algo(section);
    read_forks(pool, section);
    source_config_read(&pool->source, section, pool->algo->family == FAMILY_HEADER);

    size_t count = json_array_size(section_list(section, "ports"));
    if (!count)
        section_mistake(section, "ports", "needs at least one port");
    for (size_t i = 0; i < count; i++) {
        struct section port = section_element(section, "ports", i);
        read_port(config, pool, &port);
    }
    layout_config_read(pool, section);
}

static void read_pools(struct config *config, struct section *top)
{
    config->pool_count = json_array_size(section_list(top, "pools"));
    if (!config->pool_count) {
        section_mistake(top, "pools", "needs at least one pool");
        return;
    }
    config->pools = NEW_ARRAY(struct pool_config, config->pool_count);
    for (size_t i = 0; i < config->pool_count; i++) {
        struct section pool = section_element(top, "pools", i);
        config->pools[i].index = i;
        read_pool(config, &config->pools[i], &pool);
    }
}

static void read_engines(struct hasher_options *hasher, struct section *top)
{
    if (!backend_parse(&hasher->backend, section_text(top, "backend", "auto")))
        section_mistake(top, "backend", "must be \"auto\", \"cpu\" or \"opencl\"");
    hasher->cpu_threads = (unsigned)section_integer(top, "cpu_threads", 1, 1024, 0);
    const char *mode = section_text(top, "randomx_mode", "auto");
    hasher->light_randomx = strcmp(mode, "light") == 0;
    if (!hasher->light_randomx && strcmp(mode, "auto") != 0)
        section_mistake(top, "randomx_mode", "must be \"auto\" or \"light\"");
    hasher->gpu.memory = section_size(top, "gpu_memory", 8, 0);
    size_t i;
    json_t *number, *devices = section_list(top, "devices");
    if (devices && !json_array_size(devices))
        section_mistake(top, "devices", "is empty; to use no device, set backend to \"cpu\"");
    json_array_foreach (devices, i, number) {
        if (json_is_integer(number) && (uint64_t)json_integer_value(number) < MAX_DEVICES)
            hasher->devices |= 1u << json_integer_value(number);
        else
            section_mistake(top, "devices", "must hold numbers that `assay devices` prints");
    }
}

static void read_storage(struct config *config, struct section *top)
{
    config->data_dir = section_text(top, "data_dir", "");
    if (strlen(config->data_dir) > DATA_DIR_MAX)
        section_mistake(top, "data_dir", "is longer than %d bytes", DATA_DIR_MAX);

    struct section journal = section_child(top, "journal");
    section_expect(&journal, "retention_hours, max_size", "");
    config->journal.seconds = 3600 * section_number(&journal, "retention_hours", 0, 1e6, 24);
    config->journal.max_size = section_size(&journal, "max_size", 1, (uint64_t)10 << 30);

    struct section capture = section_child(top, "capture");
    section_expect(&capture, "path, max_size", capture.object ? "path" : "");
    config->capture_path = section_text(&capture, "path", NULL);
    config->capture_size = section_size(&capture, "max_size", 1, (uint64_t)1 << 30);
}

static void read_redis(struct config *config, struct section *top)
{
    struct section redis = section_child(top, "redis");
    section_expect(&redis, "url, sentinel_password, stream_entries, max_workers", "url");
    const char *problem = redis_url_parse(&config->redis, section_text(&redis, "url", ""));
    if (problem)
        section_mistake(&redis, "url", "%s", problem);
    config->redis.sentinel_password = section_text(&redis, "sentinel_password", "");
    config->stream_entries = section_integer(&redis, "stream_entries", 1, INT32_MAX, 10000);
    config->max_workers = section_integer(&redis, "max_workers", 1, INT32_MAX, 250000);
}

static void read_limits(struct config *config, struct section *top)
{
    unsigned cores = usable_cores();
    config->loops = (unsigned)section_integer(
        top, "loops", 1, 64, (uint64_t)fmin(fmax(cores / 2.0, fmin(cores, 2)), 64));
    config->max_connections = section_integer(top, "max_connections", 1, INT32_MAX, 100000);
    config->max_queue_seconds = section_number(top, "max_queue_seconds", 0.01, 300, 16);
    config->max_connections_per_address =
        section_integer(top, "max_connections_per_address", 1, INT32_MAX, 20000);
    config->drain_seconds = section_number(top, "drain_seconds", 0, 86400, 60);
    struct section bans = section_child(top, "bans");
    section_expect(&bans, "strikes, seconds", "");
    config->bans.strikes = section_integer(&bans, "strikes", 0, INT32_MAX, 20);
    config->bans.seconds = section_number(&bans, "seconds", 1, 1e8, 600);
    config->never_ban = section_networks(top, "never_ban");
}

bool config_read(struct config *config, json_t *document, struct failure *failure)
{
    *config = (struct config){.document = document};
    failure_set(failure, "%s", json_is_object(document) ? "" : "must hold one JSON object");
    struct section top = {.object = document, .failure = failure};
    bool has_pools = section_has(&top, "pools") || !section_has(&top, "verify");
    section_expect(
        &top,
        "node, data_dir, backend, devices, gpu_memory, cpu_threads, randomx_mode, loops, "
        "max_connections, max_connections_per_address, max_queue_seconds, drain_seconds, bans, "
        "never_ban, journal, capture, redis, http, log, "
        "verify, pools",
        has_pools ? "node, data_dir, redis, pools" : "data_dir");
    config->node = (uint16_t)section_integer(&top, "node", 0, UINT16_MAX, 0);
    read_storage(config, &top);
    read_engines(&config->hasher, &top);
    read_limits(config, &top);
    http_config_read(&config->http, &top);
    verify_config_read(&config->verify, &top);
    if (has_pools) {
        read_redis(config, &top);
        read_pools(config, &top);
    } else if (!config->http.enabled && !config->verify.serves_moneroocean) {
        section_mistake(&top, "verify", "has no port to serve on, as http is not enabled");
    }
    if (failure->text[0])
        config_free(config);
    return !failure->text[0];
}

bool config_load(struct config *config, const char *path, struct failure *failure)
{
    struct buffer text = {0};
    json_error_t error;
    json_t *document = NULL;
    if (read_file(path, CONFIG_FILE_MAX, &text, failure) &&
        !(document = json_parse(text.data, text.size, 0, &error))) {
        json_explain(&error, text.data, text.size);
        failure_set(failure, "%s: line %d, column %d: %s", path, error.line, error.column,
                    error.text);
    }
    buffer_free(&text);
    return document &&
           (config_read(config, document, failure) || FAIL(failure, "%s: %s", path, failure->text));
}

bool config_load_pools(struct config *config, const char *path, struct failure *failure)
{
    if (!config_load(config, path, failure))
        return false;
    if (config->pool_count)
        return true;
    config_free(config);
    return FAIL(failure, "%s has no pools", path);
}

void config_free(struct config *config)
{
    json_decref(config->document);
    for (size_t i = 0; i < config->port_count; i++) {
        free(config->ports[i].proxy_from.each);
        tls_context_free(config->ports[i].tls);
    }
    free(config->pools);
    free(config->ports);
    free(config->never_ban.each);
    free(config->verify.moneroocean_allow.each);
}
