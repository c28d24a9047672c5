#include "server/chain/address_desk.h"

enum { KNOWN_MAX = 200000 };

static json_t **known_as(struct address_desk *desk, enum address_standing standing)
{
    return &desk->known[standing - ADDRESS_VALID];
}

static bool recall(struct address_desk *desk, struct inquiry *inquiry)
{
    for (inquiry->standing = ADDRESS_INVALID; inquiry->standing; inquiry->standing--)
        if (json_object_get(*known_as(desk, inquiry->standing), inquiry->address))
            return true;
    return false;
}

static void remember(struct address_desk *desk, const struct inquiry *inquiry)
{
    json_t **known = known_as(desk, inquiry->standing);
    if (!*known)
        *known = json_object();
    if (json_object_size(*known) >= KNOWN_MAX)
        json_object_clear(*known);
    json_object_set_new(*known, inquiry->address, json_true());
}

static void reply(struct inquiry *inquiry)
{
    mailbox_post_one(inquiry->reply_to, &inquiry->errand.link);
}

static void ask(struct errand *errand)
{
    struct inquiry *inquiry = CONTAINER_OF(errand, struct inquiry, errand);
    struct daemon *daemon = inquiry->asked;
    struct failure failure;
    bool valid;
    if (daemon->source->kind->check_address(&daemon->questions, inquiry->address, &valid, &failure))
        inquiry->standing = valid ? ADDRESS_VALID : ADDRESS_INVALID;
}

static void serve_next(struct address_desk *desk);

/* If the daemon gave no answer, those who wait behind would only wait as long again. */
static void on_asked(struct errand *errand)
{
    struct inquiry *inquiry = CONTAINER_OF(errand, struct inquiry, errand);
    struct address_desk *desk = inquiry->desk;
    desk->asking = false;
    if (inquiry->standing)
        remember(desk, inquiry);
    else
        for (struct link *link; (link = queue_pop(&desk->waiting));)
            reply(CONTAINER_OF(link, struct inquiry, errand.link));
    reply(inquiry);
    serve_next(desk);
}

static void serve_next(struct address_desk *desk)
{
    for (struct link *link; !desk->asking && (link = queue_pop(&desk->waiting));) {
        struct inquiry *inquiry = CONTAINER_OF(link, struct inquiry, errand.link);
        inquiry->asked = desk->source->active;
        desk->asking = !recall(desk, inquiry) && inquiry->asked;
        inquiry->errand = (struct errand){.run = ask, .done = on_asked};
        if (desk->asking)
            runner_send(&inquiry->asked->questions.runner, &inquiry->errand);
        else
            reply(inquiry);
    }
}

void address_desk_take(struct address_desk *desk, struct inquiry *inquiry)
{
    if (recall(desk, inquiry)) {
        reply(inquiry);
        return;
    }
    struct queue behind = inquiry->is_urgent ? queue_take(&desk->waiting) : (struct queue){0};
    queue_push(&desk->waiting, &inquiry->errand.link);
    queue_append(&desk->waiting, &behind);
    serve_next(desk);
}

void address_desk_free(struct address_desk *desk)
{
    json_decref(desk->known[0]);
    json_decref(desk->known[1]);
}
