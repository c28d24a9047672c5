#include "proto/login.h"

#include <string.h>

static const char password_separators[] = ",; ";

static bool find_password_difficulty(struct work *difficulty, const char *password)
{
    for (const char *at = password; (at = strstr(at, "d=")); at++) {
        if (at > password && !strchr(password_separators, at[-1]))
            continue;
        const char *end = work_parse(difficulty, at + 2);
        if (end && strchr(password_separators, *end))
            return true;
    }
    return false;
}

const char *login_parse(struct login *login, const char *name, const char *password,
                        const char *rig)
{
    *login = (struct login){.worker = "default"};
    size_t miner_size = strcspn(name, ".+");
    const char *rest = name + miner_size, *worker = "";
    size_t worker_size = 0;
    while (*rest) {
        if (*rest == '.' && !worker_size) {
            worker = rest + 1;
            worker_size = strcspn(worker, "+");
            rest = worker + worker_size;
        } else if (*rest == '+' && !login->fixes_difficulty &&
                   (rest = work_parse(&login->difficulty, rest + 1))) {
            login->fixes_difficulty = true;
        } else {
            return "the text after + must be a difficulty, as in MINER.WORKER+5000";
        }
    }
    login->may_have_payment_id = (worker_size == 16 || worker_size == 64) &&
                                 strspn(worker, "0123456789abcdefABCDEF") == worker_size;
    if (*rig) {
        worker = rig;
        worker_size = strlen(rig);
    }
    if (strlen(name) > LOGIN_MAX)
        return "the login is longer than 384 bytes";
    if (!miner_size)
        return "the miner's name is empty";
    if (miner_size > MINER_NAME_MAX)
        return "the miner's name is longer than 255 bytes";
    if (worker_size > WORKER_NAME_MAX)
        return "the worker's name is longer than 64 bytes";
    memcpy(login->miner, name, miner_size);
    if (worker_size) {
        memcpy(login->worker, worker, worker_size);
        login->worker[worker_size] = '\0';
    }
    if (!login->fixes_difficulty)
        login->fixes_difficulty = find_password_difficulty(&login->difficulty, password);
    return NULL;
}
