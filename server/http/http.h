/* The HTTP server, on libmicrohttpd. Each connection has a thread, at a lower priority than the
 * share path's, so a request that waits for Redis holds up no health check. */
#ifndef SERVER_HTTP_HTTP_H
#define SERVER_HTTP_HTTP_H

#include "server/stats/monitor.h"

struct http;

/* Serves on `address` until it is stopped. The others must outlive it. */
struct http *http_start(union address address, const struct config *config, const struct node *node,
                        struct monitor *monitor, struct failure *failure);
/* Waits for requests under way. */
void http_stop(struct http *http);

/* With the port that the system chose, if it did. */
union address http_address(const struct http *http);

#endif
