#include "server/config/http.h"

void http_config_read(struct http_config *config, struct section *top)
{
    struct section http = section_child(top, "http");
    config->wanted = section_has(&http, "listen");
    section_expect(&http, "listen", "");
    if (config->wanted)
        section_listen(&http);
}
