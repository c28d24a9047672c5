#include "server/verify/probation.h"

#include "hashcore/engine.h"
#include "proto/memory.h"
#include "server/base/process.h"

#include <math.h>
#include <search.h>
#include <string.h>

#define SOURCE_PART 0.1
#define COMMON_PART 0.25
#define SECONDS_SAVED_UP 0.1
#define REWARD 8
#define SECONDS_IN_DEBT_MAX 60.0
/* Between rounds, for each thousand accounts. */
#define ROUND_SECONDS 0.002

/* CPU time. Any balance above zero buys a share. */
struct allowance {
    double balance, part, topped_up_at;
};

/* Kept only while it has petitions or a debt. */
struct account {
    struct host_address source; /* first, as the key */
    struct link link;
    struct allowance allowance;
    struct queue waiting;
};

struct probation {
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    void *accounts;     /* for tsearch */
    struct queue turns; /* every account */
    struct allowance common;
    bool is_contended; /* an account is waiting for `common` */
    bool ended, closing;
};

static int compare_sources(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(struct host_address));
}

static double most_saved(const struct allowance *allowance)
{
    return allowance->part * SECONDS_SAVED_UP;
}

/* Rewards may have lifted the balance past what time can save. */
static double top_up(struct allowance *allowance, double now)
{
    double earned = allowance->balance + allowance->part * (now - allowance->topped_up_at);
    allowance->balance = fmax(allowance->balance, fmin(earned, most_saved(allowance)));
    allowance->topped_up_at = now;
    return allowance->balance;
}

static struct account *find_account(struct probation *probation, struct host_address source)
{
    struct account **found = tfind(&source, &probation->accounts, compare_sources);
    return found ? *found : NULL;
}

static struct account *account_of(struct probation *probation, struct host_address source)
{
    struct account *account = find_account(probation, source);
    if (account)
        return account;
    account = NEW(struct account);
    *account = (struct account){source, .allowance.part = SOURCE_PART};
    must_have(tsearch(account, &probation->accounts, compare_sources));
    if (!probation->turns.first)
        pthread_cond_signal(&probation->wake);
    queue_push(&probation->turns, &account->link);
    return account;
}

static void grant(struct probation *probation, struct account *account, struct petition *petition)
{
    account->allowance.balance -= petition->cost;
    probation->common.balance -= petition->cost;
    petition->granted = true;
}

bool probation_ask(struct probation *probation, struct petition *petition)
{
    pthread_mutex_lock(&probation->lock);
    double now = monotonic_seconds();
    struct account *account = account_of(probation, petition->source);
    bool at_once = !account->waiting.first && !probation->is_contended &&
                   top_up(&account->allowance, now) > 0 && top_up(&probation->common, now) > 0;
    if (at_once)
        grant(probation, account, petition);
    else
        queue_push(&account->waiting, &petition->link);
    pthread_mutex_unlock(&probation->lock);
    return at_once;
}

bool probation_is_owed(struct probation *probation, struct host_address source)
{
    pthread_mutex_lock(&probation->lock);
    struct account *account = find_account(probation, source);
    bool is_owed = account && top_up(&account->allowance, monotonic_seconds()) <= 0;
    pthread_mutex_unlock(&probation->lock);
    return is_owed;
}

/* Those that no one was waiting for must not pay for a later flood. */
static void forget_rewards(struct probation *probation)
{
    probation->common.balance = fmin(probation->common.balance, most_saved(&probation->common));
}

void probation_reward(struct probation *probation, const struct petition *petition)
{
    if (!petition->granted)
        return;
    pthread_mutex_lock(&probation->lock);
    struct account *account = find_account(probation, petition->source);
    if (account)
        account->allowance.balance += REWARD * petition->cost;
    probation->common.balance += REWARD * petition->cost;
    if (!probation->turns.first)
        forget_rewards(probation);
    pthread_mutex_unlock(&probation->lock);
}

/* Charged once for every other account, all forgers together get no more than one of them would. */
void probation_fine(struct probation *probation, const struct petition *petition)
{
    pthread_mutex_lock(&probation->lock);
    struct allowance *allowance = &account_of(probation, petition->source)->allowance;
    double fine = petition->cost * (double)(probation->turns.count - petition->granted);
    allowance->balance =
        fmax(top_up(allowance, monotonic_seconds()) - fine, -SOURCE_PART * SECONDS_IN_DEBT_MAX);
    pthread_mutex_unlock(&probation->lock);
}

static struct petition *first_petition(const struct account *account)
{
    struct link *first = account->waiting.first;
    return first ? CONTAINER_OF(first, struct petition, link) : NULL;
}

static void answer_first(struct account *account)
{
    struct mailbox *mailbox = first_petition(account)->reply_to;
    mailbox_post_one(mailbox, queue_pop(&account->waiting));
}

/* Whether it was granted anything. */
static bool give_turn(struct probation *probation, struct account *account, double now)
{
    bool may_go = top_up(&account->allowance, now) > 0 || probation->ended;
    while (!may_go && account->waiting.first && now > first_petition(account)->deadline)
        answer_first(account);
    if (!account->waiting.first || !may_go)
        return false;
    probation->is_contended = top_up(&probation->common, now) <= 0 && !probation->ended;
    if (probation->is_contended)
        return false;
    grant(probation, account, first_petition(account));
    answer_first(account);
    return true;
}

/* An account that finds `common` spent keeps its turn. */
static bool go_round(struct probation *probation)
{
    double now = monotonic_seconds();
    bool granted = false;
    probation->is_contended = false;
    for (size_t left = probation->turns.count; left; left--) {
        struct account *account = CONTAINER_OF(probation->turns.first, struct account, link);
        granted |= give_turn(probation, account, now);
        if (probation->is_contended)
            return false;
        queue_pop(&probation->turns);
        if (account->waiting.first ||
            (account->allowance.balance < most_saved(&account->allowance) && !probation->ended)) {
            queue_push(&probation->turns, &account->link);
        } else {
            tdelete(account, &probation->accounts, compare_sources);
            free(account);
        }
    }
    return granted;
}

static void *run(void *argument)
{
    struct probation *probation = argument;
    pthread_mutex_lock(&probation->lock);
    while (!probation->closing || probation->turns.first) {
        if (!probation->turns.first) {
            pthread_cond_wait(&probation->wake, &probation->lock);
            continue;
        }
        while (go_round(probation))
            ;
        forget_rewards(probation);
        struct timespec pause =
            timespec_of(ROUND_SECONDS * ceil((double)probation->turns.count / 1000));
        pthread_mutex_unlock(&probation->lock);
        nanosleep(&pause, NULL);
        pthread_mutex_lock(&probation->lock);
    }
    pthread_mutex_unlock(&probation->lock);
    return NULL;
}

struct probation *probation_open(void)
{
    struct probation *probation = NEW(struct probation);
    *probation = (struct probation){.lock = PTHREAD_MUTEX_INITIALIZER,
                                    .wake = PTHREAD_COND_INITIALIZER,
                                    .common.part = COMMON_PART};
    probation->thread = start_thread("probation", run, probation);
    return probation;
}

void probation_end(struct probation *probation)
{
    pthread_mutex_lock(&probation->lock);
    probation->ended = true;
    pthread_mutex_unlock(&probation->lock);
}

void probation_close(struct probation *probation)
{
    pthread_mutex_lock(&probation->lock);
    probation->ended = probation->closing = true;
    pthread_cond_signal(&probation->wake);
    pthread_mutex_unlock(&probation->lock);
    pthread_join(probation->thread, NULL);
    free(probation);
}
