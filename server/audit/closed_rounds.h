/* Holds each round that is ready to be paid to the sum that was noted with its block. */
#ifndef SERVER_AUDIT_CLOSED_ROUNDS_H
#define SERVER_AUDIT_CLOSED_ROUNDS_H

#include "server/audit/view.h"

bool closed_rounds_check(struct view *view);

#endif
