/* The server's side of TLS through OpenSSL, as bytes in and bytes out. */
#ifndef SERVER_BASE_TLS_H
#define SERVER_BASE_TLS_H

#include "hashcore/failure.h"
#include "proto/fields.h"

struct tls_context;
struct tls;

/* From PEM files, which may be one. Any thread may use it. */
struct tls_context *tls_context_load(const char *certificate, const char *key,
                                     struct failure *failure);
void tls_context_free(struct tls_context *context);

struct tls *tls_open(struct tls_context *context);
void tls_free(struct tls *tls);

enum tls_state { TLS_OPEN, TLS_ENDED, TLS_BROKEN };

/* Uses up `wire`, and adds what it held to `plain`. */
enum tls_state tls_receive(struct tls *tls, struct span wire, struct buffer *plain);

/* The bytes received since the last record that held any plain ones. `tls` may be NULL. */
size_t tls_unfinished(const struct tls *tls);

/* Replaces `output` with all that must go on the wire, the handshake included. `last` ends it. */
void tls_seal(struct tls *tls, struct buffer *output, bool last);

#endif
