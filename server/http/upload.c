#include "server/http/upload.h"

#include <microhttpd.h>

static void refuse(struct upload *upload, const struct denial *denial)
{
    upload->settled = error_response(denial->retry_seconds ? MHD_HTTP_TOO_MANY_REQUESTS
                                                           : MHD_HTTP_CONTENT_TOO_LARGE,
                                     denial->why.text);
    upload->settled.retry_seconds = denial->retry_seconds;
    buffer_free(&upload->body);
    quota_give_back(&upload->verifier->quota, &upload->holdings);
}

static void hold(struct upload *upload, enum resource resource, u64 total)
{
    struct denial denial;
    double more = (double)total - upload->holdings.of[resource];
    if (!upload->settled.status && more > 0 &&
        !quota_take(&upload->verifier->quota, &upload->holdings, resource, more, &denial))
        refuse(upload, &denial);
}

void upload_begin(struct upload *upload, struct verifier *verifier, u64 length)
{
    upload->verifier = verifier;
    hold(upload, BODY_BYTES, length);
    hold(upload, REQUESTS, 1);
}

void upload_add(struct upload *upload, struct span bytes)
{
    hold(upload, BODY_BYTES, upload->received += bytes.size);
    if (!upload->settled.status)
        buffer_add(&upload->body, bytes.data, bytes.size);
}

struct response upload_answer(struct upload *upload)
{
    struct response response = {.status = MHD_HTTP_OK, .type = "application/x-ndjson"};
    struct denial denial;
    buffer_add(&upload->body, "\n", 1);
    if (!upload->settled.status && !verifier_answer(upload->verifier, span_of_buffer(&upload->body),
                                                    &upload->holdings, &response.body, &denial))
        refuse(upload, &denial);
    buffer_free(&upload->body);
    if (upload->settled.status) {
        response = upload->settled;
        upload->settled.body = (struct buffer){0};
    }
    return response;
}

void upload_free(struct upload *upload)
{
    if (upload->verifier)
        quota_give_back(&upload->verifier->quota, &upload->holdings);
    buffer_free(&upload->body);
    buffer_free(&upload->settled.body);
}
