/* cluster.h: reading the reply to CLUSTER SLOTS. */
#pragma once

#include "core/address.h"
#include "redis/command.h"
#include "redis/replicas.h"

/* Appends the struct address of every node, once each. */
void cluster_list_nodes(const redisReply *ranges, GArray *nodes);

/* The replicas of `key`'s slot that the Cluster has not given up on. */
struct sighting cluster_replicas(const redisReply *ranges, const char *key);
