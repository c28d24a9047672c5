#include "server/config/redis_url.h"

#include "hashcore/hex.h"
#include "proto/memory.h"
#include "server/base/sockets.h"

#include <string.h>
#include <sys/un.h>

static bool unescape(char *to, size_t room, const char *from)
{
    for (; room--; to++) {
        if (*from != '%') {
            if (!(*to = *from++))
                return true;
        } else if (hex_decode((uint8_t *)to, 1, from + 1, strnlen(from + 1, 2)) && *to) {
            from += 3;
        } else {
            break;
        }
    }
    return false;
}

/* Ends `text` at `at` and returns what followed, or NULL if `at` is. */
static char *cut(char *at)
{
    if (at)
        *at++ = '\0';
    return at;
}

static const char *read_database(struct redis_url *url, const char *text)
{
    if (!text || !*text || parse_unsigned(text, INT32_MAX, &url->database))
        return NULL;
    return "the database must be a number";
}

static const char *read_socket(struct redis_url *url, char *path)
{
    char *query = cut(strchr(path, '?'));
    if (*path != '/' || !unescape(url->place.host, sizeof((struct sockaddr_un *)0)->sun_path, path))
        return "the socket needs a full path of up to 107 bytes, as in unix:///run/redis.sock";
    if (query && strncmp(query, "db=", 3) != 0)
        return "only ?db=DATABASE may follow the socket's path";
    return read_database(url, query ? query + 3 : NULL);
}

static const char *read_place(struct redis_place *place, char *host, uint64_t port)
{
    char *after = host;
    if (*host == '[' && !(after = cut(strchr(++host, ']'))))
        return "an IPv6 address needs its closing ]";
    char *port_text = cut(strchr(after, ':'));
    if (port_text && (!parse_unsigned(port_text, UINT16_MAX, &port) || !port))
        return "the port must be a number from 1 to 65535";
    place->port = (uint16_t)port;
    if (!*host || strchr(host, ' ') || !unescape(place->host, sizeof place->host, host))
        return "the host is missing or is not a name";
    return NULL;
}

static const char *read_host(struct redis_url *url, char *host)
{
    char *database = cut(strchr(host, '/'));
    const char *problem = read_place(&url->place, host, 6379);
    return problem ? problem : read_database(url, database);
}

static const char *read_sentinels(struct redis_url *url, char *hosts)
{
    char *master = cut(strchr(hosts, '/')), *database = master ? cut(strchr(master, '/')) : NULL;
    if (!master || !*master || !unescape(url->master, sizeof url->master, master))
        return "the master's name must follow the sentinels, as in redis+sentinel://a,b,c/mymaster";
    const char *problem = NULL;
    for (char *host; !problem && (host = strsep(&hosts, ","));)
        problem = url->sentinel_count == SENTINELS_MAX
                      ? "there are more than 16 sentinels"
                      : read_place(&url->sentinels[url->sentinel_count++], host, 26379);
    return problem ? problem : read_database(url, database);
}

static const char *read_url(struct redis_url *url, char *scheme)
{
    char *rest = cut(strstr(scheme, "://"));
    bool is_socket = strcmp(scheme, "unix") == 0 || strcmp(scheme, "redis+unix") == 0;
    bool is_group = strcmp(scheme, "redis+sentinel") == 0;
    if (!rest || (!is_socket && !is_group && strcmp(scheme, "redis") != 0))
        return "must start with redis://, redis+sentinel:// or unix:// (TLS is not supported)";
    rest += 2;
    char *place = is_socket && *rest == '/' ? NULL : cut(strrchr(rest, '@'));
    if (place) {
        char *password = cut(strchr(rest, ':'));
        if (!unescape(url->user, sizeof url->user, password ? rest : "") ||
            !unescape(url->password, sizeof url->password, password ? password : rest))
            return "the user or password is too long, or has a % that should be written %25";
        rest = place;
    }
    return (is_socket ? read_socket : is_group ? read_sentinels : read_host)(url, rest);
}

const char *redis_url_parse(struct redis_url *url, const char *text)
{
    *url = (struct redis_url){0};
    char *copy = must_have(strdup(text));
    const char *problem = read_url(url, copy);
    free(copy);
    return problem;
}
