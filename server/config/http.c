#include "server/config/http.h"

#include <ctype.h>

#define DEFAULT_LISTEN "127.0.0.1:8080"

enum { TOKEN_MIN = 16, TOKEN_MAX = 256 };

/* The first name is the default. */
static size_t read_choice(struct section *section, const char *key, const char *const *names,
                          size_t count)
{
    const char *chosen = section_text(section, key, names[0]);
    for (size_t i = 0; i < count; i++)
        if (strcmp(chosen, names[i]) == 0)
            return i;
    struct buffer known = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&known, "%s\"%s\"", !i ? "" : i + 1 < count ? ", " : " or ", names[i]);
    section_mistake(section, key, "must be %s", known.data);
    buffer_free(&known);
    return 0;
}

static bool fits_a_header(const char *token)
{
    size_t size = 0;
    while (isgraph((unsigned char)token[size]))
        size++;
    return !token[size] && size >= TOKEN_MIN && size <= TOKEN_MAX;
}

const char *http_read_token(struct section *section, const char *key)
{
    const char *token = section_text(section, key, NULL);
    if (token && !fits_a_header(token))
        section_mistake(section, key, "must be %d to %d ASCII characters, without spaces",
                        TOKEN_MIN, TOKEN_MAX);
    return token;
}

void http_config_read(struct http_config *config, struct section *top)
{
    struct section http = section_child(top, "http");
    section_expect(&http, "enabled, listen, admin_token", "");
    config->enabled = section_flag(&http, "enabled", true);
    config->listen_is_default = !section_has(&http, "listen");
    if (config->listen_is_default)
        address_parse(&config->listen, DEFAULT_LISTEN);
    else
        config->listen = section_listen(&http);
    config->admin_token = http_read_token(&http, "admin_token");

    struct section log = section_child(top, "log");
    section_expect(&log, "level, format", "");
    config->log_level = (enum log_level)read_choice(&log, "level", log_level_names, LOG_LEVELS);
    config->log_format =
        (enum log_format)read_choice(&log, "format", log_format_names, LOG_FORMATS);
}
