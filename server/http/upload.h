/* A request's body, from its first byte until the answer has been sent. Only POST /api/verify has a
 * use for one. */
#ifndef SERVER_HTTP_UPLOAD_H
#define SERVER_HTTP_UPLOAD_H

#include "server/http/response.h"
#include "server/service/verifier.h"

struct upload {
    struct verifier *verifier; /* NULL unless it has begun */
    struct holdings holdings;
    struct buffer body;
    u64 received;
    struct response settled; /* once it has a status, the body cannot change it and is dropped */
};

/* `length` is 0 if it is not known. */
void upload_begin(struct upload *upload, struct verifier *verifier, u64 length);
void upload_add(struct upload *upload, struct span bytes);
/* Waits for the hashes. */
struct response upload_answer(struct upload *upload);
void upload_free(struct upload *upload);

#endif
