#include "redis/replicas.h"

#include "core/clock.h"

void sighting_add(struct sighting *sighting, int64_t silent_ms)
{
    if (silent_ms >= REPLICA_EXPECTED_MS || sighting->count == MAX_REPLICAS)
        return;

    int place = sighting->count++;
    for (; place > 0 && sighting->silent_ms[place - 1] > silent_ms; place--)
        sighting->silent_ms[place] = sighting->silent_ms[place - 1];
    sighting->silent_ms[place] = silent_ms;
}

void replicas_note(struct replicas *replicas, const struct sighting *sighting)
{
    int64_t until_ms = monotonic_ms() + REPLICA_EXPECTED_MS;

    for (int i = 0; i < sighting->count; i++)
        replicas->expected_until_ms[i] = MAX(replicas->expected_until_ms[i], until_ms - sighting->silent_ms[i]);
}

int replicas_expected(const struct replicas *replicas)
{
    int64_t now_ms = monotonic_ms();
    int count = 1;

    while (count < MAX_REPLICAS && replicas->expected_until_ms[count] > now_ms)
        count++;
    return count;
}
