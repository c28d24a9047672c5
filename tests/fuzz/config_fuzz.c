/* The input is a config file. It is refused with a reason, or else can be loaded again. */
#include "server/config/reload.h"
#include "tests/fuzz/support.h"

/* That section has files opened, which could be any on the machine. */
static bool names_tls(const u8 *data, size_t size)
{
    json_error_t error;
    json_t *document = json_parse((const char *)data, size, 0, &error);
    struct buffer text = {0};
    json_append(&text, document);
    bool names = strstr(text.data, "\"tls\"");
    buffer_free(&text);
    json_decref(document);
    return names;
}

static void check_ports(const struct config *config)
{
    REQUIRE(config->port_count >= config->pool_count);
    for (size_t i = 0; i < config->port_count; i++) {
        const struct port_config *port = &config->ports[i];
        u128 least = port->pool->algo->family == FAMILY_HEADER ? 1 : WORK_ONE;
        REQUIRE(port->index == i && least <= work_units(port->min_difficulty));
        REQUIRE(work_units(port->min_difficulty) <= work_units(port->difficulty));
        REQUIRE(work_units(port->difficulty) <= work_units(port->max_difficulty));
        REQUIRE(port->max_difficulty.whole <= (port->short_targets ? UINT32_MAX : INT64_MAX));
    }
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    if (names_tls(data, size))
        return 0;
    const char *path = scratch_file("config.json", (struct span){data, size});
    struct config config, again;
    struct failure failure;
    if (!config_load(&config, path, &failure)) {
        REQUIRE(strstr(failure.text, path) && strlen(failure.text) > strlen(path) + 2);
        return 0;
    }
    check_ports(&config);
    struct buffer ignored = {0};
    REQUIRE(config_reload(&again, &config, path, &ignored, &failure) && !ignored.size);
    REQUIRE(json_equal(again.document, config.document));
    config_free(&again);
    config_free(&config);
    return 0;
}
