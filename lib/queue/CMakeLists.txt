add_library(queue STATIC batches.c gate.c operate.c queue.c scratch.c upkeep.c)
embed_scripts(queue prelude.lua acknowledge.lua admit.lua await.lua claim.lua operate.lua heartbeat.lua lease.lua
              status.lua sync_gate.lua trim.lua turn.lua reading.lua)
target_link_libraries(queue PUBLIC redis sale)
