#include "server/chain/chains.h"

#include "proto/memory.h"
#include "server/base/process.h"
#include "server/capture/writer.h"
#include "server/chain/finds.h"
#include "server/connections/shard.h"

#define LAST_SUBMIT_SECONDS 5.0

struct chain {
    struct chains *chains;
    struct source source;
    struct finds finds;
    struct address_desk desk;
    u64 announced; /* the id of the block that the shards have, or 0 for no work */

    /* Under the lock. */
    struct source_status status;
    double block_at;
};

struct chains {
    struct office office;
    pthread_t thread;
    struct services *services;
    struct chain *each;
    size_t count;
    struct errand stop;
    bool stopping;

    pthread_mutex_t lock;
    struct shard *const *shards; /* NULL once it has left them */
};

struct submission {
    struct errand errand;
    struct chain *chain;
    struct solution solution;
};

static void capture_block(struct chains *chains, const struct pool_config *pool,
                          const struct block *block)
{
    if (!capture_is_on(chains->services->capture))
        return;
    struct buffer encoded = {0}, event = {0};
    block_encode(&encoded, block);
    event_write(&event, &(struct event){.type = EVENT_BLOCK,
                                        .bytes = {span_of_buffer(&encoded)},
                                        .numbers = {pool->index}});
    capture_write(chains->services->capture, &chains->office.loop, &event);
    buffer_free(&encoded);
}

static void prepare_for(struct chains *chains, const struct pool_config *pool,
                        const struct block *block)
{
    const struct block_template *form = &block->form;
    capture_block(chains, pool, block);
    if (algo_needs_seed(block->algo) && !chains->services->script)
        hasher_keep_seeds(chains->services->hasher, pool->index, form->seed,
                          form->has_next_seed ? form->next_seed : NULL);
}

static void on_polled(struct source *source)
{
    struct chain *chain = CONTAINER_OF(source, struct chain, source);
    struct chains *chains = chain->chains;
    struct block *block = source->active ? source->block : NULL;
    bool is_news = chain->announced != (block ? block->id : 0);
    chain->announced = block ? block->id : 0;
    if (is_news && block)
        prepare_for(chains, source->pool, block);

    pthread_mutex_lock(&chains->lock);
    for (size_t i = 0; is_news && chains->shards && i < chains->services->config->loops; i++)
        shard_send_block(chains->shards[i], source->pool, block);
    chain->status = source_status(source);
    chain->block_at = source->block_at;
    pthread_mutex_unlock(&chains->lock);
    if (is_news)
        finds_review(&chain->finds);
}

struct source_status chains_status(struct chains *chains, size_t pool)
{
    const struct chain *chain = &chains->each[pool];
    pthread_mutex_lock(&chains->lock);
    struct source_status status = chain->status;
    status.template_age = chain->block_at > 0 ? monotonic_seconds() - chain->block_at : 0;
    pthread_mutex_unlock(&chains->lock);
    return status;
}

static void on_submission(struct errand *errand)
{
    struct submission *submission = CONTAINER_OF(errand, struct submission, errand);
    finds_add(&submission->chain->finds, &submission->solution);
    block_release(submission->solution.block);
    free(submission);
}

void chains_submit(struct chains *chains, const struct pool_config *pool,
                   const struct solution *solution)
{
    struct submission *submission = NEW(struct submission);
    *submission =
        (struct submission){{.done = on_submission}, &chains->each[pool->index], *solution};
    office_post(&chains->office, &submission->errand);
}

static void on_inquiry(struct errand *errand)
{
    struct inquiry *inquiry = CONTAINER_OF(errand, struct inquiry, errand);
    address_desk_take(inquiry->desk, inquiry);
}

void chains_ask(struct chains *chains, const struct pool_config *pool, struct inquiry *inquiry)
{
    inquiry->desk = &chains->each[pool->index].desk;
    inquiry->errand.done = on_inquiry;
    office_post(&chains->office, &inquiry->errand);
}

static void on_stop(struct errand *errand)
{
    struct chains *chains = CONTAINER_OF(errand, struct chains, stop);
    chains->stopping = true;
    for (size_t i = 0; i < chains->count; i++)
        source_stop(&chains->each[i].source, LAST_SUBMIT_SECONDS);
}

static void *run(void *argument)
{
    struct chains *chains = argument;
    while (!chains->stopping || chains->office.out)
        uv_run(&chains->office.loop, UV_RUN_ONCE);
    for (struct chain *chain = chains->each; chain < chains->each + chains->count; chain++) {
        finds_free(&chain->finds);
        address_desk_free(&chain->desk);
        source_free(&chain->source);
    }
    office_close(&chains->office);
    return NULL;
}

static bool start_chain(struct chains *chains, struct failure *failure)
{
    const struct config *config = chains->services->config;
    struct chain *chain = &chains->each[chains->count];
    chain->chains = chains;
    chain->source.pool = &config->pools[chains->count++];
    chain->source.polled = on_polled;
    source_start(&chain->source, config, &chains->office);
    chain->desk.source = &chain->source;
    chain->finds =
        (struct finds){&chain->source, chains->services->journal, .office = &chains->office};
    return finds_start(&chain->finds, config->data_dir, failure);
}

struct chains *chains_start(struct services *services, struct shard *const *shards,
                            struct failure *failure)
{
    struct chains *chains = NEW(struct chains);
    *chains = (struct chains){.services = services,
                              .each = NEW_ARRAY(struct chain, services->config->pool_count),
                              .stop.done = on_stop,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .shards = shards};
    curl_global_init(CURL_GLOBAL_DEFAULT);
    office_open(&chains->office);
    bool started = true;
    while (started && chains->count < services->config->pool_count)
        started = start_chain(chains, failure);
    for (size_t i = 0; i < chains->count; i++)
        while (started && !source_has_begun(&chains->each[i].source))
            uv_run(&chains->office.loop, UV_RUN_ONCE);
    chains->thread = start_thread("chains", run, chains);
    if (started)
        return chains;
    chains_stop(chains);
    return NULL;
}

void chains_leave_shards(struct chains *chains)
{
    pthread_mutex_lock(&chains->lock);
    chains->shards = NULL;
    pthread_mutex_unlock(&chains->lock);
}

void chains_stop(struct chains *chains)
{
    office_post(&chains->office, &chains->stop);
    pthread_join(chains->thread, NULL);
    curl_global_cleanup();
    free(chains->each);
    free(chains);
}
