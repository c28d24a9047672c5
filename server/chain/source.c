#include "server/chain/source.h"

#include "proto/cryptonote_block.h"
#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"

#include <inttypes.h>
#include <math.h>

#define RETRY_SECONDS 0.5
/* A daemon checks a block before it answers. */
#define SUBMIT_PATIENCE 4
#define DOUBT "its chain does not bear out the height of its template"

static size_t daemon_count(const struct source *source)
{
    return source->pool->source.daemon_count;
}

static struct block *make_block(const struct pool_config *pool, struct block_template *form,
                                struct failure *failure)
{
    u32 version = pool->algo->family == FAMILY_HEADER ? v1_header_field(form, V1_VERSION)
                                                      : cn_template_version(form);
    const struct algo *algo = pool_algo_at(pool, version);
    const char *needed = monero_algo(version);
    if (pool->source.check_algo && (!needed || strcmp(needed, algo->name) != 0)) {
        failure_set(failure, "Monero's blocks of version %u need %s, and the pool is set to %s",
                    version, needed ? needed : "a later release of Assay", algo->name);
        return NULL;
    }
    u64 id;
    random_bytes(&id, sizeof id);
    return block_new(algo, id, form, failure);
}

static bool is_contradicted(const struct daemon_kind *kind, struct daemon_line *line, u64 height)
{
    if (!kind->tip_is_parent || !height)
        return false;
    json_t *parent =
        json_pack("{ss so}", "id", line->tip, "height", json_sprintf("%" PRIu64, height - 1));
    enum place place;
    bool answered = kind->look_up(line, parent, &place, &(struct failure){""});
    json_decref(parent);
    return answered && place != PLACE_OURS;
}

static void fetch(struct errand *errand)
{
    struct daemon *daemon = CONTAINER_OF(errand, struct daemon, poll);
    struct daemon_line *line = &daemon->templates;
    struct failure *failure = &daemon->fetch_failure;
    double refresh = line->pool->source.refresh_seconds;
    if (failure->text[0] || (refresh > 0 && monotonic_seconds() - daemon->fetched_at >= refresh))
        line->tip[0] = '\0';
    failure->text[0] = '\0';
    const struct daemon_kind *kind = daemon->source->kind;
    struct block_template form = {0};
    bool had_tip = line->tip[0];
    if (kind->fetch(line, &form, failure) && form.header.size) {
        /* The next block in line is not held up by a check. */
        if (!had_tip || daemon->fetched_in_doubt || form.height != daemon->fetched_height + 1)
            daemon->fetched_in_doubt = is_contradicted(kind, line, form.height);
        daemon->fetched_height = form.height;
        daemon->fetched = make_block(line->pool, &form, failure);
        daemon->fetched_at = monotonic_seconds();
    }
    block_template_free(&form);
    failure_make_plain(failure);
}

/* Work on an older tip than miners have had is dead, unless its daemon went back by itself, as in a
 * reorganisation, or has shown since that it follows a live chain. */
static bool is_behind(const struct daemon *daemon)
{
    const struct source *source = daemon->source;
    return daemon != source->last_used && source->block && !source->in_doubt &&
           daemon->block->form.height < source->block->form.height &&
           (source->active || daemon->grown_at <= source->lost_at);
}

static bool is_better(const struct daemon *daemon, const struct daemon *other)
{
    return daemon->in_doubt != other->in_doubt
               ? other->in_doubt
               : daemon->block->form.height > other->block->form.height;
}

/* The highest, and of those the one in use, so that miners do not swing between rival tips. One
 * that is in doubt is a last resort. */
static struct daemon *best_daemon(struct source *source)
{
    struct daemon *best = source->active;
    for (struct daemon *each = source->daemons; each < source->daemons + daemon_count(source);
         each++)
        if (each->block && !is_behind(each) && (!best || is_better(each, best)))
            best = each;
    return best;
}

static void take_block_of(struct source *source, struct daemon *daemon)
{
    source->tips += !block_has_parent_of(daemon->block, source->block);
    block_release(source->block);
    source->block = block_hold(daemon->block);
    source->block_at = daemon->block_at;
    source->in_doubt = daemon->in_doubt;
    source->last_used = daemon;
}

static void review(struct source *source)
{
    const char *pool = source->pool->name;
    const struct daemon *before = source->active;
    if (before && !before->block) {
        source->active = NULL;
        source->lost_at = monotonic_seconds();
    }
    struct daemon *best = source->active = best_daemon(source);
    if (best && best->block != source->block)
        take_block_of(source, best);
    /* Which of two healthy daemons hears of a block first is no news. */
    if (best && (!before || !before->block))
        log_line(source->lost_at > 0 ? LOG_WARNING : LOG_INFO,
                 "pool %s has work from %s at height %" PRIu64, pool, best->templates.daemon->name,
                 source->block->form.height);
    if (before && !best)
        log_line(LOG_ERROR, "pool %s has no work: it refuses logins, and hangs up after %g seconds",
                 pool, source->pool->source.grace_seconds);
}

static void note_problem(struct daemon *daemon)
{
    const char *pool = daemon->source->pool->name, *name = daemon->templates.daemon->name;
    if (strcmp(daemon->problem.text, daemon->fetch_failure.text) == 0)
        return;
    daemon->problem = daemon->fetch_failure;
    if (daemon->problem.text[0])
        log_line(LOG_ERROR, "pool %s gets no work from %s: %s", pool, name, daemon->problem.text);
    else
        log_line(LOG_WARNING, "pool %s: %s works again", pool, name);
}

static void note_block(struct daemon *daemon)
{
    struct block *block = daemon->fetched;
    if (!block && !daemon->problem.text[0])
        return;
    if (block && daemon->fetched_in_doubt && !daemon->in_doubt)
        log_line(LOG_ERROR, "pool %s doubts %s: " DOUBT, daemon->source->pool->name,
                 daemon->templates.daemon->name);
    daemon->in_doubt = block && daemon->fetched_in_doubt;
    daemon->block_at = monotonic_seconds();
    if (block && daemon->block && block->form.height > daemon->block->form.height)
        daemon->grown_at = daemon->block_at;
    block_release(daemon->block);
    daemon->block = block;
    daemon->fetched = NULL;
}

static void on_timer(uv_timer_t *timer)
{
    daemon_poll(CONTAINER_OF(timer, struct daemon, timer));
}

static void on_notice(struct subscriber *subscriber)
{
    daemon_poll(CONTAINER_OF(subscriber, struct daemon, subscriber));
}

static void on_fetched(struct errand *errand)
{
    struct daemon *daemon = CONTAINER_OF(errand, struct daemon, poll);
    struct source *source = daemon->source;
    daemon->polling = false;
    if (source->stopping)
        return;
    daemon->heard_from = true;
    note_problem(daemon);
    note_block(daemon);
    review(source);
    source->polled(source);
    double wait = daemon->block ? source->pool->source.poll_seconds : RETRY_SECONDS;
    uv_timer_start(&daemon->timer, on_timer, daemon->poll_again ? 0 : (u64)(wait * 1000), 0);
}

void daemon_poll(struct daemon *daemon)
{
    daemon->poll_again = daemon->polling;
    if (daemon->polling || daemon->source->stopping)
        return;
    daemon->polling = true;
    uv_timer_stop(&daemon->timer);
    runner_send(&daemon->templates.runner, &daemon->poll);
}

static void start_daemon(struct daemon *daemon, const struct daemon_line *model,
                         struct office *office)
{
    struct daemon_line *lines[] = {&daemon->templates, &daemon->blocks, &daemon->questions};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        *lines[i] = *model;
        runner_start(&lines[i]->runner, office, "daemon");
    }
    daemon->blocks.timeout_seconds *= SUBMIT_PATIENCE;
    daemon->poll = (struct errand){.run = fetch, .done = on_fetched};
    uv_timer_init(&office->loop, &daemon->timer);
    daemon_poll(daemon);

    struct failure failure;
    daemon->subscriber.noticed = on_notice;
    if (model->daemon->zmq &&
        !subscriber_start(&daemon->subscriber, &office->loop, model->daemon->zmq,
                          daemon->source->kind->zmq_topic, &failure))
        log_line(LOG_ERROR, "pool %s: %s; it will only poll", model->pool->name, failure.text);
}

void source_start(struct source *source, const struct config *config, struct office *office)
{
    static const struct daemon_kind *const kinds[] = {[SOURCE_DEMO] = &demo_kind,
                                                      [SOURCE_MONEROD] = &monerod_kind,
                                                      [SOURCE_BITCOIND] = &bitcoind_kind,
                                                      [SOURCE_REDIS] = &job_maker_kind};
    const struct source_config *settings = &source->pool->source;
    source->kind = kinds[settings->type];
    for (size_t i = 0; i < daemon_count(source); i++) {
        source->daemons[i].source = source;
        start_daemon(&source->daemons[i],
                     &(struct daemon_line){.config = config,
                                           .pool = source->pool,
                                           .daemon = &settings->daemons[i],
                                           .shared = NEW_ARRAY(char, source->kind->shared_size + 1),
                                           .timeout_seconds = settings->timeout_seconds,
                                           .give_up_at = INFINITY},
                     office);
    }
}

bool source_has_begun(const struct source *source)
{
    bool all_heard = true;
    for (size_t i = 0; i < daemon_count(source); i++)
        all_heard &= source->daemons[i].heard_from;
    return source->active || all_heard;
}

struct source_status source_status(const struct source *source)
{
    const struct block *block = source->block;
    struct source_status status = {.has_work = source->active,
                                   .algo = block ? block->algo : source->pool->algo,
                                   .height = block ? block->form.height : 0,
                                   .difficulty = block ? block_difficulty(block) : 0,
                                   .daemon_count = daemon_count(source)};
    for (size_t i = 0; i < status.daemon_count; i++) {
        const struct daemon *daemon = &source->daemons[i];
        struct daemon_status *shown = &status.daemons[i];
        shown->in_use = daemon == source->active;
        shown->height = daemon->block ? daemon->block->form.height : 0;
        /* Being one block behind for a moment is ordinary. */
        bool lags = daemon->block && is_behind(daemon) &&
                    (!source->active || shown->height + 1 < status.height);
        memcpy(shown->name, daemon->templates.daemon->name, sizeof shown->name);
        snprintf(shown->problem, sizeof shown->problem, "%.255s",
                 !daemon->heard_from ? "it has not answered yet"
                 : daemon->in_doubt  ? DOUBT
                 : lags              ? "its tip is behind"
                                     : daemon->problem.text);
    }
    return status;
}

void source_stop(struct source *source, double seconds)
{
    source->stopping = true;
    for (struct daemon *each = source->daemons; each < source->daemons + daemon_count(source);
         each++) {
        each->templates.give_up_at = each->questions.give_up_at = 0;
        each->blocks.give_up_at = monotonic_seconds() + seconds;
        uv_close((uv_handle_t *)&each->timer, NULL);
        subscriber_stop(&each->subscriber);
    }
}

static void close_line(struct daemon_line *line)
{
    runner_stop(&line->runner);
    curl_easy_cleanup(line->curl);
    redisFree(line->redis);
    buffer_free(&line->payee);
}

void source_free(struct source *source)
{
    for (struct daemon *each = source->daemons; each < source->daemons + daemon_count(source);
         each++) {
        close_line(&each->templates);
        close_line(&each->blocks);
        close_line(&each->questions);
        free(each->templates.shared);
        block_release(each->fetched);
        block_release(each->block);
    }
    block_release(source->block);
}
