#include "plan/formats.h"

#include "bts/format.h"
#include "perfdata/settings.h"
#include "pt/format.h"

/* perfdata/settings_reader.c tells the kind, from the recording's AUXTRACE_INFO. */
static const struct trace_format *const formats[] = {
    [TRACE_PT] = &pt_format,
    [TRACE_BTS] = &bts_format,
};

const struct trace_format *format_of(const struct recording *recording)
{
    size_t kind = recording_trace_settings(recording)->kind;
    return kind < COUNT_OF(formats) ? formats[kind] : NULL;
}
