#include "server/chain/subscriber.h"

#include "hashcore/queue.h"

#include <string.h>
#include <zmq.h>

enum { MESSAGE_MAX = 1 << 20, KEEPALIVE_SECONDS = 30 };

/* The descriptor signals only once, so the socket must be read until it is empty. What a notice
 * says is not needed, as the daemon is asked anyway. */
static void on_signal(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct subscriber *subscriber = CONTAINER_OF(poll, struct subscriber, poll);
    bool any = false;
    for (char ignored; zmq_recv(subscriber->socket, &ignored, 1, ZMQ_DONTWAIT) >= 0;)
        any = true;
    if (any)
        subscriber->noticed(subscriber);
}

static void set(void *socket, int option, int value)
{
    zmq_setsockopt(socket, option, &value, sizeof value);
}

bool subscriber_start(struct subscriber *subscriber, uv_loop_t *loop, const char *endpoint,
                      const char *topic, struct failure *failure)
{
    subscriber->context = zmq_ctx_new();
    void *socket = zmq_socket(subscriber->context, ZMQ_SUB);
    set(socket, ZMQ_LINGER, 0);
    set(socket, ZMQ_IPV6, strchr(endpoint, '[') != NULL);
    set(socket, ZMQ_TCP_KEEPALIVE, 1);
    set(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_SECONDS);
    zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &(int64_t){MESSAGE_MAX}, sizeof(int64_t));
    zmq_setsockopt(socket, ZMQ_SUBSCRIBE, topic, strlen(topic));
    int descriptor;
    if (zmq_connect(socket, endpoint) != 0 ||
        zmq_getsockopt(socket, ZMQ_FD, &descriptor, &(size_t){sizeof descriptor}) != 0) {
        failure_set(failure, "cannot subscribe to %s: %s", endpoint, zmq_strerror(zmq_errno()));
        zmq_close(socket);
        zmq_ctx_term(subscriber->context);
        return false;
    }
    subscriber->socket = socket;
    uv_poll_init(loop, &subscriber->poll, descriptor);
    uv_poll_start(&subscriber->poll, UV_READABLE, on_signal);
    on_signal(&subscriber->poll, 0, 0);
    return true;
}

void subscriber_stop(struct subscriber *subscriber)
{
    if (!subscriber->socket)
        return;
    uv_close((uv_handle_t *)&subscriber->poll, NULL);
    zmq_close(subscriber->socket);
    zmq_ctx_term(subscriber->context);
}
