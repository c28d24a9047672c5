#include "server/config/verify.h"

#include "server/config/http.h"

static void read_algos(struct verify_config *config, struct section *verify)
{
    size_t i;
    json_t *name, *names = section_list(verify, "algos");
    json_array_foreach (names, i, name) {
        const struct algo *algo = json_is_string(name) ? algo_find(json_string_value(name)) : NULL;
        if (algo)
            config->prepares[algo_index(algo)] = true;
        else
            section_mistake(verify, "algos", "entry %zu must name an algorithm, such as \"cn/r\"",
                            i + 1);
    }
}

void verify_config_read(struct verify_config *config, struct section *top)
{
    struct section verify = section_child(top, "verify");
    section_expect(&verify, "algos, token, moneroocean",
                   section_has(top, "pools") || !verify.object ? "" : "algos");
    read_algos(config, &verify);
    config->token = http_read_token(&verify, "token");

    struct section ocean = section_child(&verify, "moneroocean");
    if (!(config->serves_moneroocean = ocean.object))
        return;
    section_expect(&ocean, "listen, allow", "listen");
    config->moneroocean_listen = section_listen(&ocean);
    config->moneroocean_allow = section_networks(&ocean, "allow");
    if (!config->moneroocean_allow.count && !host_is_loopback(host_of(&config->moneroocean_listen)))
        section_mistake(&ocean, "allow",
                        "must list the pool's servers, as this protocol has no password");
}
