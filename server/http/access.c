#include "server/http/access.h"

#include <openssl/crypto.h>
#include <strings.h>

/* NULL if there is none. Other schemes are for a proxy in front. */
static const char *bearer_of(struct credentials credentials)
{
    static const char scheme[] = "Bearer ";
    const char *header = credentials.authorization;
    return header && strncasecmp(header, scheme, strlen(scheme)) == 0 ? header + strlen(scheme)
                                                                      : NULL;
}

static bool bears(struct credentials credentials, const char *token)
{
    const char *bearer = bearer_of(credentials);
    return bearer && token && strlen(bearer) == strlen(token) &&
           CRYPTO_memcmp(bearer, token, strlen(token)) == 0;
}

bool is_admin(const struct config *config, struct credentials credentials)
{
    return bears(credentials, config->http.admin_token);
}

const char *access_problem(const struct config *config, struct credentials credentials,
                           enum access access)
{
    if (access == OPEN_TO_ALL || is_admin(config, credentials))
        return NULL;
    if (access == OPEN_TO_CALLERS)
        return bears(credentials, config->verify.token) ||
                       (credentials.is_local && !config->verify.token && !bearer_of(credentials))
                   ? NULL
                   : "this needs the node's verify.token, as a bearer token";
    if (bearer_of(credentials))
        return "that is not this node's http.admin_token";
    return access == OPEN_TO_ADMIN ? "this needs http.admin_token, as a bearer token" : NULL;
}
