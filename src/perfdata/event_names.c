#include "perfdata/event_names.h"

#include "base/keyed.h"

#include <inttypes.h>

/* A PMU is a source of events in the kernel, such as "cpu" or "intel_pt". Its number differs by machine. */
struct pmu {
    u64 type;
    const char *name;
};

typedef VEC(struct pmu) pmu_list;

/* A description names its event by id, or by its position if the recording has no ids. */
static bool read_descriptions(struct event_table *table, struct cursor feature)
{
    if (!feature.size)
        return true;
    u32 count = cursor_u32(&feature), attr_size = cursor_u32(&feature);
    for (u32 i = 0; i < count && !feature.failed; i++) {
        cursor_bytes(&feature, attr_size);
        u64 id_count = cursor_u32(&feature);
        const char *name = feature_string(&feature, &table->arena);
        struct cursor ids = cursor_slice(&feature, id_count * sizeof(u64));
        const struct event_id *id = event_table_find(table, cursor_u64(&ids));
        size_t index = id ? id->event->index : i;
        if (!feature.failed && *name && index < table->events.count && !table->events.items[index]->name)
            table->events.items[index]->name = name;
    }
    return !feature.failed;
}

static pmu_list read_pmus(struct cursor feature, struct arena *arena)
{
    pmu_list pmus = {0};
    for (u32 left = cursor_u32(&feature); left && !feature.failed; left--) {
        u32 type = cursor_u32(&feature);
        const char *name = feature_string(&feature, arena);
        if (name)
            VEC_PUSH(&pmus, (struct pmu){type, name});
    }
    KEYED_SORT(&pmus);
    return pmus;
}

/* The names by which `perf list` knows the generic events; else NULL. */
static const char *generic_name(const struct event *event)
{
    static const char *const hardware[] = {
        "cycles",
        "instructions",
        "cache-references",
        "cache-misses",
        "branch-instructions",
        "branch-misses",
        "bus-cycles",
        "stalled-cycles-frontend",
        "stalled-cycles-backend",
        "ref-cycles",
    };
    static const char *const software[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
    };
    u32 number = (u32)event->config; /* on a hybrid CPU the upper half picks the kind of core */
    if (event->type == EVENT_HARDWARE && number < COUNT_OF(hardware))
        return hardware[number];
    if (event->type == EVENT_SOFTWARE && number < COUNT_OF(software))
        return software[number];
    return NULL;
}

static const char *build_name(const struct event *event, const pmu_list *pmus,
                              const struct trace_settings *settings, struct arena *arena)
{
    const char *modifier = event->exclude_user == event->exclude_kernel ? ""
                           : event->exclude_user                        ? "k"
                                                                        : "u";
    const char *generic = generic_name(event);
    if (event->tracepoint)
        return event->tracepoint->name;
    if (generic)
        return arena_printf(arena, "%s%s%s", generic, *modifier ? ":" : "", modifier);
    if (event == settings->event)
        return arena_printf(arena, "%s//%s", settings->pmu_name, modifier);
    const struct pmu *pmu = KEYED_FIND(pmus, event->type);
    if (pmu)
        return arena_printf(arena, "%.64s/config=%#" PRIx64 "/%s", pmu->name, event->config, modifier);
    return arena_printf(arena, "type%u/config=%#" PRIx64 "/%s", event->type, event->config, modifier);
}

bool event_names_settle(struct event_table *table, const struct container *container,
                        const struct tracing_data *tracing, const struct trace_settings *settings)
{
    bool is_intact = read_descriptions(table, container->features[FEATURE_EVENT_DESCRIPTIONS]);
    pmu_list pmus = read_pmus(container->features[FEATURE_PMU_NAMES], &table->arena);
    for (size_t i = 0; i < table->events.count; i++) {
        struct event *event = table->events.items[i];
        if (event->type == EVENT_TRACEPOINT)
            event->tracepoint = tracing_data_find(tracing, event->config);
        if (!event->name)
            event->name = build_name(event, &pmus, settings, &table->arena);
    }
    VEC_FREE(&pmus);
    return is_intact;
}
