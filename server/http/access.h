/* Who may ask for what. */
#ifndef SERVER_HTTP_ACCESS_H
#define SERVER_HTTP_ACCESS_H

#include "server/config/config.h"

struct credentials {
    const char *authorization; /* the header, or NULL */
    bool is_local; /* over a loopback port, and neither by a proxy nor from a web page */
};

enum access {
    OPEN_TO_ALL,    /* whatever token comes with it */
    OPEN_WITH_LESS, /* the admin sees more, and a wrong token is refused */
    OPEN_TO_ADMIN,
    OPEN_TO_CALLERS, /* of /api/verify */
};

bool is_admin(const struct config *config, struct credentials credentials);

/* NULL if it is granted, or else why not. */
const char *access_problem(const struct config *config, struct credentials credentials,
                           enum access access);

#endif
