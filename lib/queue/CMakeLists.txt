add_library(queue STATIC batches.c dead.c gate.c operate.c queue.c results.c scratch.c snapshot.c submission.c
                         upkeep.c)
embed_scripts(queue prelude.lua admit.lua await.lua fetch.lua goods.lua heartbeat.lua lease.lua list_dead.lua peek.lua
              recall.lua status.lua fronts.lua suspects.lua take_dead.lua trim.lua turn.lua)
embed_scripts(queue "prelude.lua;snapshots.lua" acknowledge.lua bind.lua publish.lua)
embed_scripts(queue "prelude.lua;stoppages.lua" check_in.lua pause.lua)
target_link_libraries(queue PUBLIC redis sale)
