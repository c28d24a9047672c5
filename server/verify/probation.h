/* Paces the CryptoNote shares that no record of good ones vouches for. A forged share is free to
 * make and costs us a hash on the CPU, so each source may use a tenth of the CPU's time that way,
 * and all together a quarter; sources that wait take turns. A share that proves good pays for eight
 * more, so honest newcomers are held up only for moments. Threads: any. */
#ifndef SERVER_VERIFY_PROBATION_H
#define SERVER_VERIFY_PROBATION_H

#include "server/base/mailbox.h"
#include "server/base/network.h"

struct probation;
struct request;

struct petition {
    struct link link;
    struct request *share; /* only for the one who asks */
    struct host_address source;
    double cost; /* seconds of all the CPU's threads */
    struct mailbox *reply_to;
    double deadline; /* monotonic */
    bool granted;
};

struct probation *probation_open(void);
/* Every petition must have been answered. */
void probation_close(struct probation *probation);

/* True: it is granted now. False: it will be posted, granted or not. It is refused only past its
 * deadline, and only while its own source has used up its part. */
bool probation_ask(struct probation *probation, struct petition *petition);

/* Whether the source has used up its part. */
bool probation_is_owed(struct probation *probation, struct host_address source);

/* For a share that proved good, and for one that proved forged, granted or not. */
void probation_reward(struct probation *probation, const struct petition *petition);
void probation_fine(struct probation *probation, const struct petition *petition);

/* From now on every petition is granted, so that none holds up a stop. */
void probation_end(struct probation *probation);

#endif
