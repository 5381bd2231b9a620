add_library(queue STATIC answers.c batches.c bell.c dead.c gate.c history.c operate.c queue.c results.c scratch.c snapshot.c
                         submission.c upkeep.c)
embed_scripts(queue prelude.lua await.lua cut_off.lua fetch.lua fronts.lua goods.lua heartbeat.lua lease.lua
              list_dead.lua peek.lua recall.lua status.lua suspects.lua take_dead.lua trim.lua turn.lua)
embed_scripts(queue "prelude.lua;snapshots.lua" bind.lua publish.lua)
embed_scripts(queue "prelude.lua;history.lua" admit.lua)
embed_scripts(queue "prelude.lua;history.lua;decisions.lua" tell.lua)
embed_scripts(queue "prelude.lua;decisions.lua;snapshots.lua" acknowledge.lua)
embed_scripts(queue "prelude.lua;history.lua;stoppages.lua" check_in.lua)
embed_scripts(queue "prelude.lua;stoppages.lua" pause.lua)
target_sources(queue PRIVATE erase.c)
embed_scripts(queue prelude.lua erase_notes.lua erase_pruned.lua erase_replies.lua)
target_link_libraries(queue PUBLIC redis sale)
