/* The remote verifier of MoneroOcean's nodejs-pool, on a thread of its own: one JSON line in, one
 * out, then the end of the connection. */
#ifndef SERVER_SERVICE_MONEROOCEAN_H
#define SERVER_SERVICE_MONEROOCEAN_H

#include "server/config/verify.h"
#include "server/service/verifier.h"

struct moneroocean;

/* Both must outlive it. */
struct moneroocean *moneroocean_start(const struct verify_config *config, struct verifier *verifier,
                                      struct failure *failure);
/* Answers the lines that are being hashed. */
void moneroocean_stop(struct moneroocean *ocean);

#endif
