#include "server/base/errand.h"

#include "server/base/process.h"

static void on_returned(struct mailbox *mailbox, struct link *letter)
{
    struct errand *errand = CONTAINER_OF(letter, struct errand, link);
    errand->done(errand);
    CONTAINER_OF(mailbox, struct office, returned)->out--;
}

void office_open(struct office *office)
{
    open_loop(&office->loop);
    mailbox_open(&office->returned, &office->loop, on_returned);
}

void office_post(struct office *office, struct errand *errand)
{
    office->out++;
    mailbox_post_one(&office->returned, &errand->link);
}

void office_close(struct office *office)
{
    mailbox_close(&office->returned);
    uv_run(&office->loop, UV_RUN_DEFAULT);
    uv_loop_close(&office->loop);
}

/* NULL when the runner is closing. */
static struct link *next_errand(struct runner *runner)
{
    pthread_mutex_lock(&runner->lock);
    while (!runner->waiting.first && !runner->closing)
        pthread_cond_wait(&runner->wake, &runner->lock);
    struct link *link = queue_pop(&runner->waiting);
    pthread_mutex_unlock(&runner->lock);
    return link;
}

static void *work(void *argument)
{
    struct runner *runner = argument;
    for (struct link *link; (link = next_errand(runner));) {
        struct errand *errand = CONTAINER_OF(link, struct errand, link);
        errand->run(errand);
        mailbox_post_one(&runner->office->returned, link);
    }
    return NULL;
}

void runner_start(struct runner *runner, struct office *office, const char *name)
{
    *runner = (struct runner){
        .office = office, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    runner->thread = start_thread(name, work, runner);
}

void runner_send(struct runner *runner, struct errand *errand)
{
    runner->office->out++;
    pthread_mutex_lock(&runner->lock);
    queue_push(&runner->waiting, &errand->link);
    pthread_cond_signal(&runner->wake);
    pthread_mutex_unlock(&runner->lock);
}

void runner_stop(struct runner *runner)
{
    pthread_mutex_lock(&runner->lock);
    runner->closing = true;
    pthread_cond_signal(&runner->wake);
    pthread_mutex_unlock(&runner->lock);
    pthread_join(runner->thread, NULL);
}
