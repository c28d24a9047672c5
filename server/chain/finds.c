#include "server/chain/finds.h"

#include "proto/memory.h"
#include "server/base/log.h"
#include "server/chain/find_facts.h"
#include "server/ledger/record.h"

#include <inttypes.h>

enum {
    REVIEW_MILLISECONDS = 1000,
    RIVALS_MAX = 16, /* only on a test chain, where every share is a block */
    ANSWER_MAX = 200,
};
/* A daemon that took a block and still has none at its height has lost it. */
#define FORGOTTEN_SECONDS 10.0

struct delivery {
    struct errand errand;
    struct find *find;
    struct daemon *daemon;
    bool under_way, has_failed;
    enum answer answer;
    struct failure words;
    double back_at;
};

struct find {
    LIST_ENTRY(find) neighbours;
    struct finds *finds;
    json_t *facts;
    u64 height;
    bool has_state, settled;
    enum find_state state;
    char answer[ANSWER_MAX + 1];
    bool needs_recording;
    unsigned errands; /* and journal batches, that point here */
    struct delivery deliveries[DAEMONS_MAX];

    struct errand question;
    struct daemon *asked;
    bool got_reply;
    enum place reply;

    /* The daemon in use says where the block stands. Before that is final, the others are heard. */
    struct daemon *judge;
    u64 asked_at_tip, depth; /* a count of the source's; the blocks from this height up, then */
    enum place place;
    size_t next_witness;
    bool is_disputed;
};

struct find_batch {
    struct journal_batch batch;
    struct find *find;
};

static const char *fact(const struct find *find, const char *key)
{
    return json_text_member(find->facts, key);
}

__attribute__((format(printf, 3, 4))) static void say(const struct find *find, enum log_level level,
                                                      const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    log_line(level, "pool %s: block %s at height %" PRIu64 " %s", find->finds->source->pool->name,
             fact(find, "id"), find->height, text.data);
    buffer_free(&text);
}

static void store(struct find *find)
{
    find_store_put(&find->finds->store, fact(find, "id"),
                   json_pack("{sO ss* ss}", "block", find->facts, "state",
                             find->has_state ? find_state_name(find->state) : NULL, "answer",
                             find->answer));
}

static void record(struct find *find)
{
    struct finds *finds = find->finds;
    struct find_batch *batch = NEW(struct find_batch);
    *batch = (struct find_batch){{.reply_to = &finds->journalled, .ends_frame = true}, find};
    record_find(&batch->batch.payload, &(struct find_record){
                                           .pool = span_of(finds->source->pool->name),
                                           .miner = span_of(fact(find, "miner")),
                                           .worker = span_of(fact(find, "worker")),
                                           .id = span_of(fact(find, "id")),
                                           .hash = span_of(fact(find, "hash")),
                                           .transaction_id = span_of(fact(find, "transaction_id")),
                                           .difficulty = span_of(fact(find, "difficulty")),
                                           .answer = span_of(find->answer),
                                           .height = find->height,
                                           .unix_milliseconds = find_number(find->facts, "time"),
                                           .reward = find_number(find->facts, "reward"),
                                           .state = find->state,
                                           .settled = find->settled,
                                       });
    find->needs_recording = false;
    find->errands++;
    finds->office->out++;
    journal_append(finds->journal, &batch->batch);
}

static void on_journalled(struct mailbox *mailbox, struct link *letter)
{
    struct find_batch *batch = CONTAINER_OF(letter, struct find_batch, batch.link);
    batch->find->needs_recording |= !batch->batch.durable;
    batch->find->errands--;
    CONTAINER_OF(mailbox, struct finds, journalled)->office->out--;
    buffer_free(&batch->batch.payload);
    free(batch);
}

static void set_state(struct find *find, enum find_state state, bool settled)
{
    if (find->settled || (find->has_state && find->state == state && !settled))
        return;
    find->has_state = true;
    find->state = state;
    find->settled = settled;
    say(find, state == FIND_PENDING || state == FIND_CONFIRMED ? LOG_INFO : LOG_WARNING, "is %s%s",
        find_state_name(state), settled && state != FIND_CONFIRMED ? " for good" : "");
    record(find);
    if (!settled)
        store(find);
}

static void deliver(struct errand *errand)
{
    struct delivery *delivery = CONTAINER_OF(errand, struct delivery, errand);
    struct daemon *daemon = delivery->daemon;
    delivery->answer =
        daemon->source->kind->submit(&daemon->blocks, delivery->find->facts, &delivery->words);
    failure_make_plain(&delivery->words);
}

static void on_delivered(struct errand *errand)
{
    struct delivery *delivery = CONTAINER_OF(errand, struct delivery, errand);
    struct find *find = delivery->find;
    struct daemon *daemon = delivery->daemon;
    enum answer answer = delivery->answer;
    find->errands--;
    delivery->under_way = false;
    delivery->back_at = monotonic_seconds();
    if (answer != ANSWER_NONE || !delivery->has_failed)
        say(find, answer == ANSWER_TAKEN ? LOG_INFO : LOG_ERROR, "%s %s: %s",
            answer == ANSWER_NONE ? "will be sent again to" : "went to",
            daemon->blocks.daemon->name, delivery->words.text);
    delivery->has_failed = answer == ANSWER_NONE;
    if (answer == ANSWER_TAKEN && daemon->block && daemon->block->form.height == find->height)
        daemon_poll(daemon);

    /* One daemon's yes outweighs another's no, and the chain outweighs both. */
    if (answer != ANSWER_NONE &&
        (!find->has_state || (answer == ANSWER_TAKEN && find->state == FIND_REFUSED))) {
        snprintf(find->answer, sizeof find->answer, "%.*s", ANSWER_MAX, delivery->words.text);
        set_state(find, answer == ANSWER_TAKEN ? FIND_PENDING : FIND_REFUSED, false);
    }
}

/* A daemon is owed the block until it answers, or the chain has moved too far for it to win. */
static void deliver_where_owed(struct find *find)
{
    struct source *source = find->finds->source;
    u64 mining = source->block ? source->block->form.height : 0;
    if (find->settled || (find->has_state && mining > find->height + 1))
        return;
    for (size_t i = 0; i < source->pool->source.daemon_count; i++) {
        struct delivery *delivery = &find->deliveries[i];
        const struct block *own = source->daemons[i].block;
        double since = monotonic_seconds() - delivery->back_at;
        if (delivery->under_way || delivery->answer == ANSWER_REFUSED ||
            (delivery->answer == ANSWER_NONE
                 ? delivery->has_failed && since < REVIEW_MILLISECONDS / 2e3
                 : !own || own->form.height != find->height || since < FORGOTTEN_SECONDS))
            continue;
        delivery->errand = (struct errand){.run = deliver, .done = on_delivered};
        delivery->find = find;
        delivery->daemon = &source->daemons[i];
        delivery->under_way = true;
        find->errands++;
        runner_send(&delivery->daemon->blocks.runner, &delivery->errand);
    }
}

static void look_up(struct errand *errand)
{
    struct find *find = CONTAINER_OF(errand, struct find, question);
    struct failure failure;
    find->got_reply = find->asked->source->kind->look_up(&find->asked->questions, find->facts,
                                                         &find->reply, &failure);
}

static void ask(struct find *find, struct daemon *daemon, void (*done)(struct errand *))
{
    find->finds->looking = true;
    find->errands++;
    find->asked = daemon;
    find->question = (struct errand){.run = look_up, .done = done};
    runner_send(&daemon->questions.runner, &find->question);
}

static struct find *end_question(struct errand *errand)
{
    struct find *find = CONTAINER_OF(errand, struct find, question);
    find->errands--;
    find->finds->looking = false;
    return find;
}

static void conclude(struct find *find, bool settled)
{
    bool refused = find->has_state && find->state == FIND_REFUSED;
    if (find->place == PLACE_OURS)
        set_state(find, settled ? FIND_CONFIRMED : FIND_PENDING, settled);
    else if (find->place == PLACE_RIVAL)
        set_state(find, refused ? FIND_REFUSED : FIND_ORPHANED, settled);
    finds_review(find->finds);
}

static void on_testimony(struct errand *errand);

static void hear_next_witness(struct find *find)
{
    struct source *source = find->finds->source;
    while (find->next_witness < source->pool->source.daemon_count) {
        struct daemon *daemon = &source->daemons[find->next_witness++];
        if (daemon != find->judge && daemon->block && !daemon->in_doubt &&
            daemon->block->form.height > find->height) {
            ask(find, daemon, on_testimony);
            return;
        }
    }
    conclude(find, true);
}

static void on_testimony(struct errand *errand)
{
    struct find *find = end_question(errand);
    if (find->finds->source->stopping) /* the call may have been broken off */
        return;
    if (!find->got_reply || find->reply == PLACE_UNKNOWN || find->reply == find->place) {
        hear_next_witness(find);
        return;
    }
    if (!find->is_disputed)
        say(find, LOG_ERROR, "is not settled while %s and %s disagree about it",
            find->judge->questions.daemon->name, find->asked->questions.daemon->name);
    find->is_disputed = true;
    conclude(find, false);
}

static void on_looked_up(struct errand *errand)
{
    struct find *find = end_question(errand);
    /* The answer is worth a short wait, as it goes on record with the first state. */
    bool awaits_answer = !find->has_state && find->errands && find->depth < 2;
    if (!find->got_reply || awaits_answer) {
        find->asked_at_tip = 0;
        return;
    }
    find->place = find->reply;
    find->next_witness = 0;
    if (find->place != PLACE_UNKNOWN &&
        find->depth >= find->finds->source->pool->source.confirmations)
        hear_next_witness(find);
    else
        conclude(find, false);
}

static void ask_if_due(struct find *find)
{
    struct source *source = find->finds->source;
    if (find->finds->looking || find->settled || !source->active || source->in_doubt ||
        find->asked_at_tip == source->tips || source->block->form.height <= find->height)
        return;
    find->judge = source->active;
    find->asked_at_tip = source->tips;
    find->depth = source->block->form.height - find->height;
    ask(find, find->judge, on_looked_up);
}

static void forget(struct find *find)
{
    LIST_REMOVE(find, neighbours);
    json_decref(find->facts);
    free(find);
}

void finds_review(struct finds *finds)
{
    for (struct find *find = LIST_FIRST(&finds->all), *next; find && !finds->source->stopping;
         find = next) {
        next = LIST_NEXT(find, neighbours);
        deliver_where_owed(find);
        ask_if_due(find);
        if (find->needs_recording) {
            record(find);
        } else if (find->settled && !find->errands) {
            find_store_put(&finds->store, fact(find, "id"), NULL);
            forget(find);
        }
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct finds *finds = CONTAINER_OF(timer, struct finds, timer);
    bool lacks_files = !finds->source->stopping && find_store_has_failed(&finds->store);
    for (struct find *find = LIST_FIRST(&finds->all); find && lacks_files;
         find = LIST_NEXT(find, neighbours))
        if (!find->settled)
            store(find);
    finds_review(finds);
}

/* Takes `facts`. The list is by height, so that rounds are settled in order. */
static struct find *follow(struct finds *finds, json_t *facts)
{
    struct find *find = NEW(struct find), *before = NULL, *each;
    find->finds = finds;
    find->facts = facts;
    find->height = find_number(facts, "height");
    LIST_FOREACH(each, &finds->all, neighbours)
    before = each->height <= find->height ? each : before;
    if (before)
        LIST_INSERT_AFTER(before, find, neighbours);
    else
        LIST_INSERT_HEAD(&finds->all, find, neighbours);
    return find;
}

void finds_add(struct finds *finds, const struct solution *solution)
{
    json_t *facts = find_facts_make(solution);
    size_t rivals = 0;
    bool is_known = false; /* a share that was answered busy can come again */
    struct find *find;
    LIST_FOREACH(find, &finds->all, neighbours)
    {
        rivals += find->height == solution->block->form.height &&
                  !(find->has_state && find->state == FIND_REFUSED);
        is_known |= strcmp(fact(find, "id"), json_text_member(facts, "id")) == 0;
    }
    if (is_known || rivals >= RIVALS_MAX) {
        json_decref(facts);
        return;
    }
    find = follow(finds, facts);
    deliver_where_owed(find);
    store(find);
    say(find, LOG_INFO, "was found by %s.%s", solution->miner, solution->worker);
}

static bool resume(struct finds *finds, const json_t *stored, struct failure *failure)
{
    json_t *facts = json_object_get(stored, "block");
    if (!find_facts_are_whole(facts))
        return FAIL(failure, "a file in %s is not a found block", finds->store.directory.text);
    struct find *find = follow(finds, json_incref(facts));
    snprintf(find->answer, sizeof find->answer, "%s", json_text_member(stored, "answer"));
    for (enum find_state state = 0; state < FIND_STATES; state++) {
        if (strcmp(json_text_member(stored, "state"), find_state_name(state)) == 0) {
            find->state = state;
            find->has_state = find->needs_recording = true;
        }
    }
    return true;
}

bool finds_start(struct finds *finds, const char *data_dir, struct failure *failure)
{
    mailbox_open(&finds->journalled, &finds->office->loop, on_journalled);
    uv_timer_init(&finds->office->loop, &finds->timer);
    uv_timer_start(&finds->timer, on_timer, REVIEW_MILLISECONDS, REVIEW_MILLISECONDS);
    char name[64];
    snprintf(name, sizeof name, "blocks/pool-%s", finds->source->pool->name);
    json_t *stored = json_array();
    bool opened =
        find_store_open(&finds->store, path_join(data_dir, name), finds->office, stored, failure);
    for (size_t i = 0; i < json_array_size(stored); i++)
        opened = opened && resume(finds, json_array_get(stored, i), failure);
    json_decref(stored);
    return opened;
}

void finds_free(struct finds *finds)
{
    uv_close((uv_handle_t *)&finds->timer, NULL);
    mailbox_close(&finds->journalled);
    find_store_close(&finds->store);
    for (struct find *find = LIST_FIRST(&finds->all), *next; find; find = next) {
        next = LIST_NEXT(find, neighbours);
        forget(find);
    }
}
