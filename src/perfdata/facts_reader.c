#include "perfdata/facts_reader.h"

enum { MISC_HAS_BUILD_ID_SIZE = 1 << 15, CLOCK_DATA_VERSION = 1 };

bool facts_read_build_id(struct recording_facts *facts, const struct record *record, struct arena *arena)
{
    struct cursor body = record_body(record);
    i32 machine_pid = (i32)cursor_u32(&body);
    const u8 *bytes = cursor_bytes(&body, BUILD_ID_MOST_BYTES);
    u8 size = (u8)cursor_u32(&body);
    size_t path_room = cursor_left(&body);
    const u8 *path = cursor_bytes(&body, path_room);
    if (body.failed)
        return false;
    struct recorded_build_id entry = {
        .path = arena_strndup(arena, (const char *)path, path_room),
        .id = build_id_from(bytes, record->misc & MISC_HAS_BUILD_ID_SIZE ? size : BUILD_ID_MOST_BYTES),
        .machine_pid = cpu_mode_is_guest(record_cpu_mode(record)) ? machine_pid : -1,
        .cpu_mode = record_cpu_mode(record),
    };
    VEC_PUSH(&facts->build_ids, entry);
    return true;
}

static bool read_build_ids(struct recording_facts *facts, struct cursor bytes, struct arena *arena)
{
    while (cursor_left(&bytes) >= RECORD_HEADER_BYTES) {
        struct record record = record_at(bytes.start + bytes.at);
        if (record.size < RECORD_HEADER_BYTES || !cursor_bytes(&bytes, record.size) ||
            !facts_read_build_id(facts, &record, arena))
            return false;
    }
    return true;
}

static void read_command_line(struct recording_facts *facts, struct cursor *bytes, struct arena *arena)
{
    /* The line fits in as many bytes as the feature, where each word has a size in place of a space. */
    char *line = arena_alloc(arena, bytes->size), *end = line;
    for (u32 left = cursor_u32(bytes); left; left--) {
        const char *word = feature_string(bytes, arena);
        if (!word)
            break;
        end = stpcpy(end == line ? end : stpcpy(end, " "), word);
    }
    facts->command_line = *line ? line : NULL;
}

/* On x86 it is "vendor,family,model,stepping". */
static void read_cpuid(struct recording_facts *facts)
{
    u32 numbers[2];
    char *at = facts->cpuid ? strchr(facts->cpuid, ',') : NULL;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (!at || *at != ',')
            return;
        numbers[i] = (u32)strtoul(at + 1, &at, 10);
    }
    facts->cpu_family = numbers[0];
    facts->cpu_model = numbers[1];
}

static void read_wall_clock(struct wall_clock *clock, struct cursor *bytes)
{
    if (cursor_u32(bytes) != CLOCK_DATA_VERSION)
        return;
    clock->clockid = (i32)cursor_u32(bytes);
    clock->wall_ns = cursor_u64(bytes);
    clock->clock_ns = cursor_u64(bytes);
    clock->is_known = !bytes->failed;
}

static const char **text_of(struct recording_facts *facts, enum feature feature)
{
    const char **const places[FEATURE_COUNT] = {
        [FEATURE_HOSTNAME] = &facts->hostname,
        [FEATURE_OS_RELEASE] = &facts->os_release,
        [FEATURE_VERSION] = &facts->perf_version,
        [FEATURE_ARCH] = &facts->arch,
        [FEATURE_CPU_DESCRIPTION] = &facts->cpu_description,
        [FEATURE_CPUID] = &facts->cpuid,
    };
    return places[feature];
}

bool facts_read_feature(struct recording_facts *facts, enum feature feature, struct cursor bytes,
                        struct arena *arena)
{
    if (!bytes.size)
        return true;
    const char **place = text_of(facts, feature);
    if (place) {
        const char *text = feature_string(&bytes, arena);
        *place = text && *text ? text : NULL;
    }
    switch (feature) {
    case FEATURE_BUILD_ID:
        return read_build_ids(facts, bytes, arena);
    case FEATURE_CPUID:
        read_cpuid(facts);
        break;
    case FEATURE_CPU_COUNTS:
        facts->cpus_available = cursor_u32(&bytes);
        facts->cpus_online = cursor_u32(&bytes);
        break;
    case FEATURE_MEMORY:
        facts->memory_kb = cursor_u64(&bytes);
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(facts, &bytes, arena);
        break;
    case FEATURE_CLOCK_DATA:
        read_wall_clock(&facts->wall_clock, &bytes);
        break;
    default:
        break;
    }
    return !bytes.failed;
}
