/* Empties the buffers of all nodes: the leader gives each its order, and adds up their reports. */
#pragma once

#include "spank/epilog/election.h"
#include "spank/epilog/stage_out.h"
#include "spank/job/status.h"

void stage_out_lead(struct election *election, struct merge_status *status);

/* To the status's copied_to, with no plan and no summary. True if no node has a file left. */
bool stage_out_all(struct election *election, enum disposal disposal, struct merge_status *status);

/* Carries out a MESSAGE_ORDER, and posts the report. */
void stage_out_follow(const struct election *election, struct bytes order);
