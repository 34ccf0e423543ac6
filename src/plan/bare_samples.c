#include "plan/bare_samples.h"

#include "base/keyed.h"
#include "base/sorted.h"
#include "perfdata/event.h"
#include "perfdata/sample.h"

bare_sample_list bare_samples_find(const struct recording *recording, bool traces_kernel)
{
    bare_sample_list samples = {0};
    for (size_t index = 0; index < min_u64(recording_sample_count(recording), UINT32_MAX); index++) {
        struct sample sample;
        if (recording_sample_event(recording, index)->sample_type & SAMPLE_CALLCHAIN)
            continue;
        recording_sample(recording, index, &sample);
        if (sample.origin.machine_pid < 0 && !cpu_mode_is_guest(sample.cpu_mode) && sample.ip &&
            (traces_kernel || !is_kernel_address(sample.ip)))
            VEC_PUSH(&samples, (struct bare_sample){(u32)sample.origin.tid + UINT64_C(1), sample.moment,
                                                    sample.ip, (u32)index, sample.origin.cpu});
    }
    KEYED_SORT(&samples);
    return samples;
}

const struct bare_sample *bare_samples_of(const bare_sample_list *samples, i32 tid, u64 after_ns,
                                          const struct bare_sample **end)
{
    const struct bare_sample *first =
        samples->items + COUNT_UP_TO(samples->items, samples->count, thread_key, (u32)tid);
    *end = samples->items + COUNT_UP_TO(samples->items, samples->count, thread_key, (u32)tid + UINT64_C(1));
    return first + COUNT_UP_TO(first, (size_t)(*end - first), time_ns, after_ns);
}
