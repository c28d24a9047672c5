#include "server/config/source.h"

#include "hashcore/queue.h"

#include <curl/curl.h>
#include <string.h>

#define COMMON_KEYS "type, confirmations, "
#define DAEMON_KEYS \
    COMMON_KEYS "urls, address, check_addresses, poll_seconds, refresh_seconds, timeout_seconds, " \
                "grace_seconds"

bool looks_like_address(const char *text)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:";
    return *text && !text[strspn(text, allowed)];
}

static bool copy_url(char *to, size_t room, CURLU *url, CURLUPart part)
{
    char *text = NULL;
    bool fits = curl_url_get(url, part, &text, 0) == CURLUE_OK &&
                (size_t)snprintf(to, room, "%s", text) < room;
    curl_free(text);
    return fits;
}

/* The name leaves out the path too, as some providers put a key there. */
static bool read_url(struct daemon_config *daemon, const char *text, const char *usual_path)
{
    CURLU *url = curl_url();
    char scheme[8], path[2];
    bool read = curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
                copy_url(scheme, sizeof scheme, url, CURLUPART_SCHEME) &&
                (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0);
    if (read && copy_url(path, sizeof path, url, CURLUPART_PATH))
        curl_url_set(url, CURLUPART_PATH, usual_path, 0);
    read = read && copy_url(daemon->url, sizeof daemon->url, url, CURLUPART_URL);
    static const CURLUPart secret[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_PATH,
                                       CURLUPART_QUERY, CURLUPART_FRAGMENT};
    for (size_t i = 0; i < COUNT_OF(secret); i++)
        curl_url_set(url, secret[i], NULL, 0);
    read = read && copy_url(daemon->name, sizeof daemon->name, url, CURLUPART_URL);
    if (read)
        daemon->name[strlen(daemon->name) - 1] = '\0'; /* a slash */
    curl_url_cleanup(url);
    return read;
}

static void read_daemon(struct source_config *source, struct section *section, const json_t *entry)
{
    size_t index = source->daemon_count++;
    struct daemon_config *daemon = &source->daemons[index];
    bool is_monerod = source->type == SOURCE_MONEROD;
    const char *url = json_string_value(entry);
    if (!url) {
        struct section parts = section_element(section, "urls", index);
        section_expect(&parts, is_monerod ? "url, zmq" : "url, zmq, cookie_file", "url");
        url = section_text(&parts, "url", "");
        daemon->cookie_file = section_text(&parts, "cookie_file", NULL);
        daemon->zmq = section_text(&parts, "zmq", NULL);
        if (daemon->zmq && strncmp(daemon->zmq, "tcp://", 6) != 0 &&
            strncmp(daemon->zmq, "ipc://", 6) != 0)
            section_mistake(&parts, "zmq", "must be like \"tcp://127.0.0.1:28332\"");
    }
    if (!read_url(daemon, url, is_monerod ? "/json_rpc" : "/"))
        section_mistake(section, "urls",
                        "entry %zu must be like \"http://USER:PASSWORD@HOST:PORT\", with any of "
                        "@ / # ? %% in the password written as %%XX",
                        index + 1);
}

static void read_daemons(struct source_config *source, struct section *section)
{
    const json_t *urls = section_list(section, "urls");
    if (!json_array_size(urls) || json_array_size(urls) > DAEMONS_MAX)
        section_mistake(section, "urls", "needs 1 to %d daemons", DAEMONS_MAX);
    source->daemon_count = 0;
    for (size_t i = 0; i < json_array_size(urls) && i < DAEMONS_MAX; i++)
        read_daemon(source, section, json_array_get(urls, i));
    source->address = section_text(section, "address", "");
    source->check_addresses = section_flag(section, "check_addresses", true);
    source->poll_seconds = section_number(section, "poll_seconds", 0.01, 600, 0.5);
    source->refresh_seconds = section_number(section, "refresh_seconds", 0.1, 3600, 30);
}

static void read_monerod(struct source_config *source, struct section *section)
{
    section_expect(section, DAEMON_KEYS ", address_prefixes, check_algo", "urls, address");
    read_daemons(source, section);
    struct cn_network *network = &source->network;
    const char *problem = cn_network_of(network, source->address);
    if (problem)
        section_mistake(section, "address", "%s", problem);
    source->check_algo = section_flag(section, "check_algo", true) && network->is_monero;

    size_t i;
    const json_t *prefix, *prefixes = section_list(section, "address_prefixes");
    if (prefixes)
        *network = (struct cn_network){{network->prefixes[0]}, 1, false};
    json_array_foreach (prefixes, i, prefix) {
        if (json_is_integer(prefix) && json_integer_value(prefix) >= 0 &&
            network->prefix_count < CN_PREFIXES_MAX)
            network->prefixes[network->prefix_count++] = (u64)json_integer_value(prefix);
        else
            section_mistake(section, "address_prefixes", "must hold up to %d whole numbers",
                            CN_PREFIXES_MAX - 1);
    }
}

static void read_bitcoind(struct source_config *source, struct section *section)
{
    section_expect(section, DAEMON_KEYS, "urls, address");
    read_daemons(source, section);
    if (!looks_like_address(source->address))
        section_mistake(section, "address", "this is not a wallet address");
}

static void read_demo(struct source_config *source, struct section *section, bool is_v1)
{
    section_expect(section, COMMON_KEYS "block_seconds, network_difficulty", "");
    source->poll_seconds = section_number(section, "block_seconds", 0.1, 1e9, 120);
    source->network_difficulty = section_difficulty(
        section, "network_difficulty", !is_v1, (struct work){.whole = !is_v1, .fraction = is_v1},
        (struct work){.whole = INT64_MAX}, (struct work){0});
}

void source_config_read(struct source_config *source, struct section *pool, bool is_v1)
{
    static const char *const types[] = {"demo", "monerod", "bitcoind", "redis"};
    struct section section = section_child(pool, "source");
    const char *type = section_text(&section, "type", "");
    *source = (struct source_config){.daemon_count = 1};
    while (source->type < SOURCE_REDIS && strcmp(type, types[source->type]) != 0)
        source->type++;
    if (strcmp(type, types[source->type]) != 0)
        section_mistake(&section, "type",
                        "must be \"monerod\", \"bitcoind\", \"redis\" or \"demo\"");
    if (source->type == (is_v1 ? SOURCE_MONEROD : SOURCE_BITCOIND))
        section_mistake(&section, "type",
                        "does not go with the pool's algo, whose daemon is \"%s\"",
                        is_v1 ? "bitcoind" : "monerod");
    snprintf(source->daemons[0].name, sizeof source->daemons[0].name, "%s", types[source->type]);

    if (source->type == SOURCE_MONEROD)
        read_monerod(source, &section);
    else if (source->type == SOURCE_BITCOIND)
        read_bitcoind(source, &section);
    else if (source->type == SOURCE_DEMO)
        read_demo(source, &section, is_v1);
    else
        section_expect(&section, COMMON_KEYS "max_age_seconds, grace_seconds", "");
    source->timeout_seconds = section_number(&section, "timeout_seconds", 0.1, 120, 5);
    source->grace_seconds = section_number(&section, "grace_seconds", 0, 3600, 30);
    source->max_age_seconds = section_number(&section, "max_age_seconds", 0.5, 1e6, 300);
    source->confirmations = section_integer(&section, "confirmations", 1, CONFIRMATIONS_MAX,
                                            source->type == SOURCE_DEMO ? 3
                                            : is_v1                     ? 101
                                                                        : 60);
}
