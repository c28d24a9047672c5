/* The parts of the config that are about watching a node. */
#ifndef SERVER_CONFIG_HTTP_H
#define SERVER_CONFIG_HTTP_H

#include "server/config/section.h"

struct http_config {
    bool wanted;
};

/* Reads the members `http` and `log`. */
void http_config_read(struct http_config *http, struct section *top);

#endif
