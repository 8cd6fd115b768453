/* Empties the buffers of all nodes: the leader gives each its order, and adds up their reports. */
#pragma once

#include "spank/epilog/election.h"
#include "spank/job/status.h"

void clearing_lead(struct meeting *meeting, struct outcome *outcome);

/* Carries out a LETTER_ORDER, and posts the report. */
void clearing_follow(const struct meeting *meeting, struct bytes order);
