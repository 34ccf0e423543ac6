#include "support/libipt_referee.h"

#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static struct referee_packet named(const char *name, u64 payload, unsigned detail)
{
    return (struct referee_packet){.name = name, .payload = payload, .detail = detail};
}

static struct referee_packet translate(const struct pt_packet *packet)
{
    static const char *const names[] = {
        [ppt_pad] = "pad",     [ppt_psb] = "psb",       [ppt_psbend] = "psbend", [ppt_ovf] = "ovf",
        [ppt_stop] = "stop",   [ppt_exstop] = "exstop", [ppt_fup] = "fup",       [ppt_tip] = "tip",
        [ppt_tip_pge] = "pge", [ppt_tip_pgd] = "pgd"};
    const __typeof__(packet->payload) *in = &packet->payload;
    switch (packet->type) {
    case ppt_pad:
    case ppt_psb:
    case ppt_psbend:
    case ppt_ovf:
    case ppt_stop:
    case ppt_exstop:
        return named(names[packet->type], 0, 0);
    case ppt_fup:
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
        return named(names[packet->type], in->ip.ipc ? in->ip.ip : 0, in->ip.ipc);
    case ppt_tnt_8:
    case ppt_tnt_64:
        return named("tnt", in->tnt.payload, in->tnt.bit_size);
    case ppt_mode:
        return in->mode.leaf == pt_mol_exec
                   ? named("exec", in->mode.bits.exec.csl | in->mode.bits.exec.csd << 1, 0)
                   : named("tsx", in->mode.bits.tsx.intx | in->mode.bits.tsx.abrt << 1, 0);
    case ppt_pip:
        return named("pip", in->pip.cr3 >> 4 | in->pip.nr, 0);
    case ppt_vmcs:
        return named("vmcs", in->vmcs.base >> 12, 0);
    case ppt_cbr:
        return named("cbr", in->cbr.ratio, 0);
    case ppt_tsc:
        return named("tsc", in->tsc.tsc, 0);
    case ppt_tma:
        return named("tma", in->tma.ctc | (u64)in->tma.fc << 24, 0);
    case ppt_mtc:
        return named("mtc", in->mtc.ctc, 0);
    case ppt_cyc:
        return named("cyc", in->cyc.value, 0);
    case ppt_mnt:
        return named("mnt", in->mnt.payload, 0);
    case ppt_mwait:
        return named("mwait", in->mwait.hints | (u64)in->mwait.ext << 32, 0);
    case ppt_pwre:
        return named("pwre", (u64)in->pwre.state << 12 | (u64)in->pwre.sub_state << 8, 0);
    case ppt_pwrx:
        return named("pwrx", (u64)in->pwrx.last << 4 | in->pwrx.deepest, 0);
    case ppt_ptw:
        return named("ptw", in->ptw.payload, (unsigned)pt_ptw_size(in->ptw.plc));
    default:
        return named("", 0, 0);
    }
}

static struct pt_config config_for(const u8 *bytes, size_t size)
{
    return (struct pt_config){
        .size = sizeof(struct pt_config), .begin = (u8 *)bytes, .end = (u8 *)bytes + size};
}

struct referee_packet referee_packet(const u8 *bytes, size_t size)
{
    struct pt_config config = config_for(bytes, size);
    struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
    struct pt_packet packet;
    struct referee_packet result = {0};
    if (pt_pkt_sync_set(decoder, 0) >= 0 && pt_pkt_next(decoder, &packet, sizeof packet) >= 0) {
        result = translate(&packet);
        result.size = packet.size;
    }
    pt_pkt_free_decoder(decoder);
    return result;
}

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *space, uint64_t ip, void *context)
{
    (void)space;
    struct rig *rig = context;
    const struct region *region = rig->locator.find(&rig->locator, ip);
    if (!region || !region->bytes)
        return -pte_nomap;
    size = min_u64(size, region->end - ip);
    memcpy(buffer, region->bytes + (ip - region->start), size);
    return (int)size;
}

char *referee_instructions(struct rig *rig, unsigned model)
{
    struct pt_config config = config_for(rig->trace.items, rig->trace.count);
    config.cpu = (struct pt_cpu){.vendor = pcv_intel, .family = 6, .model = (u8)model};
    pt_cpu_errata(&config.errata, &config.cpu);
    if (rig->filter_end) {
        config.addr_filter.config.ctl.addr0_cfg = 1;
        config.addr_filter.addr0_b = rig->filter_end - 1;
    }
    struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
    pt_image_set_callback(pt_insn_get_image(decoder), read_code, rig);

    char *text;
    size_t size;
    FILE *words = open_memstream(&text, &size);
    int status = pt_insn_sync_forward(decoder);
    while (status >= 0) {
        struct pt_event event;
        struct pt_insn instruction = {0};
        status = status & pts_event_pending ? pt_insn_event(decoder, &event, sizeof event)
                                            : pt_insn_next(decoder, &instruction, sizeof instruction);
        if (instruction.iclass)
            fprintf(words, "%s%" PRIx64, ftell(words) ? " " : "", instruction.ip);
    }
    if (status != -pte_eos)
        fprintf(words, " [%s]", pt_errstr(pt_errcode(status)));
    fclose(words);
    pt_insn_free_decoder(decoder);
    return text;
}
