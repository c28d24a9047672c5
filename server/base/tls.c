#include "server/base/tls.h"

#include "proto/memory.h"
#include "server/base/files.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

enum { RECORD_MAX = 16 << 10, PEM_MAX = 1 << 20 };

struct tls_context {
    SSL_CTX *settings;
    BIO_METHOD *in_memory; /* unlike OpenSSL's own, it keeps no buffer between calls */
};

struct tls {
    SSL *ssl;
    struct fields incoming;
    struct buffer outgoing;
    size_t unfinished;
    bool broken; /* after a fatal error, OpenSSL allows no more reads, writes or shutdown */
};

static int give_incoming(BIO *bio, char *bytes, size_t room, size_t *size)
{
    struct fields *incoming = &((struct tls *)BIO_get_data(bio))->incoming;
    BIO_clear_retry_flags(bio);
    *size = incoming->rest.size < room ? incoming->rest.size : room;
    if (*size)
        memcpy(bytes, take_bytes(incoming, *size).data, *size);
    else
        BIO_set_retry_read(bio);
    return *size > 0;
}

static int take_outgoing(BIO *bio, const char *bytes, size_t size, size_t *taken)
{
    buffer_add(&((struct tls *)BIO_get_data(bio))->outgoing, bytes, size);
    *taken = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static bool holds_a_nul(const char *path)
{
    struct buffer contents = {0};
    bool holds = read_file(path, PEM_MAX, &contents, &(struct failure){""}) &&
                 strlen(contents.data) < contents.size;
    buffer_free(&contents);
    return holds;
}

static bool loaded(int result, const char *what, const char *path, struct failure *failure)
{
    unsigned long error = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    ERR_clear_error();
    if (result != 1 && holds_a_nul(path))
        reason = "it is UTF-16, or binary such as DER or PFX; save it as PEM in ASCII";
    return result == 1 ||
           FAIL(failure, "cannot use %s as %s: %s", path, what, reason ? reason : "?");
}

struct tls_context *tls_context_load(const char *certificate, const char *key,
                                     struct failure *failure)
{
    struct tls_context *context = NEW(struct tls_context);
    SSL_CTX *settings = context->settings = must_have(SSL_CTX_new(TLS_server_method()));
    context->in_memory = must_have(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "assay"));
    BIO_meth_set_read_ex(context->in_memory, give_incoming);
    BIO_meth_set_write_ex(context->in_memory, take_outgoing);
    BIO_meth_set_ctrl(context->in_memory, control);
    SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION);
    SSL_CTX_set_mode(settings, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_options(settings, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(settings, SSL_SESS_CACHE_OFF); /* miners do not resume */
    SSL_CTX_set_num_tickets(settings, 0);
    SSL_CTX_set_default_passwd_cb_userdata(settings, ""); /* or it would ask at the terminal */
    if (loaded(SSL_CTX_use_certificate_chain_file(settings, certificate), "a PEM certificate",
               certificate, failure) &&
        loaded(SSL_CTX_use_PrivateKey_file(settings, key, SSL_FILETYPE_PEM) &&
                   SSL_CTX_check_private_key(settings),
               "that certificate's PEM key, without a passphrase", key, failure))
        return context;
    tls_context_free(context);
    return NULL;
}

void tls_context_free(struct tls_context *context)
{
    if (!context)
        return;
    SSL_CTX_free(context->settings);
    BIO_meth_free(context->in_memory);
    free(context);
}

struct tls *tls_open(struct tls_context *context)
{
    struct tls *tls = NEW(struct tls);
    BIO *bio = must_have(BIO_new(context->in_memory));
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    tls->ssl = must_have(SSL_new(context->settings));
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_accept_state(tls->ssl);
    return tls;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    SSL_free(tls->ssl);
    buffer_free(&tls->outgoing);
    free(tls);
}

enum tls_state tls_receive(struct tls *tls, struct span wire, struct buffer *plain)
{
    if (tls->broken)
        return TLS_BROKEN;
    tls->incoming.rest = wire;
    char record[RECORD_MAX];
    tls->unfinished += wire.size;
    for (size_t size; SSL_read_ex(tls->ssl, record, sizeof record, &size);) {
        buffer_add(plain, record, size);
        tls->unfinished = tls->incoming.rest.size;
    }
    int error = SSL_get_error(tls->ssl, 0);
    ERR_clear_error(); /* the thread's, which would spoil another connection's next call */
    tls->incoming.rest.size = 0;
    tls->broken = error != SSL_ERROR_WANT_READ && error != SSL_ERROR_ZERO_RETURN;
    return tls->broken ? TLS_BROKEN : error == SSL_ERROR_WANT_READ ? TLS_OPEN : TLS_ENDED;
}

size_t tls_unfinished(const struct tls *tls)
{
    return tls ? tls->unfinished : 0;
}

void tls_seal(struct tls *tls, struct buffer *output, bool last)
{
    if (output->size && !tls->broken) /* later replies must not follow a lost one */
        tls->broken = !SSL_write_ex(tls->ssl, output->data, output->size, &(size_t){0});
    if (last && !tls->broken && SSL_is_init_finished(tls->ssl))
        SSL_shutdown(tls->ssl);
    ERR_clear_error();
    buffer_free(output);
    *output = tls->outgoing;
    tls->outgoing = (struct buffer){0};
}
