/* The parts of the config that are about watching a node. */
#ifndef SERVER_CONFIG_HTTP_H
#define SERVER_CONFIG_HTTP_H

#include "server/base/log.h"
#include "server/config/section.h"

struct http_config {
    bool enabled;
    bool listen_is_default; /* then the node can do without it */
    union address listen;
    const char *admin_token; /* or NULL */
    enum log_level log_level;
    enum log_format log_format;
};

/* NULL if there is none. */
const char *http_read_token(struct section *section, const char *key);

/* Reads the members `http` and `log`. */
void http_config_read(struct http_config *config, struct section *top);

#endif
