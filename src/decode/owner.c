#include "decode/owner.h"

struct comm *command_of(const struct thread *thread, u64 moment)
{
    u64 until;
    struct comm *comm = timeline_comm(thread->process, timeline_last_exec(thread->process, moment), &until);
    return comm ? comm : timeline_comm(thread, 0, &until);
}

u32 owners_add(owner_list *owners, const struct setup *setup, struct thread *thread, i32 cpu, u64 moment,
               u64 *until)
{
    struct owner owner = {.thread = thread,
                          .comm = timeline_comm(thread, moment, until),
                          .last_exec = timeline_last_exec(thread, moment),
                          .cpu = cpu};
    const struct owner *last = owners->count ? VEC_LAST(owners) : NULL;
    if (!last || last->thread != thread || last->comm != owner.comm || last->last_exec != owner.last_exec ||
        last->cpu != cpu) {
        owner.command = command_of(thread, moment);
        owner.is_selected =
            setup_selects_cpu(setup, cpu) && setup_selects_thread(setup, thread, owner.comm, owner.command);
        VEC_PUSH(owners, owner);
    }
    return (u32)owners->count - 1;
}
