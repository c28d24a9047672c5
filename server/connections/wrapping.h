/* What may come between a connection's socket and its lines: a PROXY header, and then TLS. */
#ifndef SERVER_CONNECTIONS_WRAPPING_H
#define SERVER_CONNECTIONS_WRAPPING_H

#include "server/base/sockets.h"
#include "server/base/tls.h"

struct wrapping {
    bool awaits_header;
    struct buffer header;
    union address client; /* as the header gave it; of no family if it gave none */
    struct tls *tls;      /* or NULL */
};

/* `tls` may be NULL. */
struct wrapping *wrapping_open(bool has_header, struct tls_context *tls);
void wrapping_free(struct wrapping *wrapping);

enum unwrapped { UNWRAPPED, UNWRAPPED_LAST, BAD_HEADER, BAD_TLS };

/* Uses up `wire`, and adds the miner's bytes in it to `plain`. */
enum unwrapped wrapping_receive(struct wrapping *wrapping, struct span wire, struct buffer *plain);

#endif
