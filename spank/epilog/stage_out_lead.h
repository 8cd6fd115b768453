/* Empties the buffers of all nodes: the leader gives each its order, and adds up their reports. */
#pragma once

#include "spank/epilog/election.h"
#include "spank/job/status.h"

void stage_out_lead(struct election *election, struct merge_status *status);

/* Carries out a MESSAGE_ORDER, and posts the report. */
void stage_out_follow(const struct election *election, struct bytes order);
