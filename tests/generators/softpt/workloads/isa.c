/*
 * isa SEED: instructions whose length is easy to get wrong, each followed by a branch.
 * Results are unused, so the capture may step over any that this CPU lacks.
 */
#include "calc.h"

static char memory[16384] __attribute__((aligned(64), used));

/* clang-format off */
#define THEN_BRANCH "; test $1, %%bl; jz 1f; nop; 1: ror $1, %%ebx\n"
#define GROUP(name, text) \
    KEEP void name(unsigned bits) \
    { \
        asm volatile("xor %%ecx, %%ecx\n" text : "+b"(bits) : "D"(memory) \
                 : "rax", "rcx", "rdx", "r8", "r9", "xmm0", "xmm1", "xmm2", "xmm3", "memory", "cc"); \
    }
#define I(text) text THEN_BRANCH

GROUP(avx512,
      I("vpxord %%zmm20, %%zmm20, %%zmm20") I("kxnorw %%k1, %%k1, %%k1") I("kshiftlq $3, %%k1, %%k2")
      I("vaddps 64(%%rdi), %%zmm1, %%zmm2%{%%k1%}%{z%}") I("vmulpd 4100(%%rdi,%%rcx,8)%{1to8%}, %%zmm17, %%zmm18")
      I("vfmadd231ps %{rz-sae%}, %%zmm1, %%zmm2, %%zmm3") I("vpternlogd $0x96, memory(%%rip), %%zmm1, %%zmm2")
      I("vpcmpub $4, (%%rdi), %%ymm16, %%k3") I("vpgatherdd (%%rdi,%%zmm20,4), %%zmm1%{%%k1%}")
      I("vpshufd $0x1b, %%zmm1, %%zmm2") I("vpsrlq $7, %%zmm1, %%zmm30") I("vprold $5, 128(%%rdi), %%zmm1")
      I("vcmpps $1, %%zmm1, %%zmm2, %%k4") I("vshufps $3, %%zmm1, %%zmm2, %%zmm3") I("vpinsrw $2, %%eax, %%xmm17, %%xmm18")
      I("vcvttps2udq %%zmm1, %%zmm2") I("vcvtudq2pd %%ymm1, %%zmm2") I("vcvtusi2sd %%rax, %%xmm1, %%xmm2")
      I("vpermt2b %%zmm1, %%zmm2, %%zmm3") I("vpshldw $3, %%zmm1, %%zmm2, %%zmm3") I("vpdpbusd %%zmm1, %%zmm2, %%zmm3")
      I("vpcompressb %%zmm1, 256(%%rdi)%{%%k2%}") I("vdpbf16ps %%zmm1, %%zmm2, %%zmm3") I("vpopcntq %%zmm1, %%zmm2")
      I("vgf2p8affineqb $1, %%zmm1, %%zmm2, %%zmm3") I("vaesenc %%zmm1, %%zmm2, %%zmm3") I("vzeroupper"))
GROUP(vex,
      I("vpblendvb %%ymm0, (%%rdi), %%ymm2, %%ymm3") I("vperm2i128 $1, %%ymm1, %%ymm2, %%ymm3") I("vpextrw $1, %%xmm1, %%eax")
      I("vcvtps2ph $0, %%ymm1, 32(%%rdi)") I("rorx $9, 8(%%rdi), %%r8") I("pdep %%rax, %%rdx, %%r9")
      I("mulx (%%rdi), %%r8, %%r9") I("blsr %%rax, %%rdx") I("vstmxcsr 512(%%rdi)") I("vzeroupper"))
GROUP(legacy,
      I("endbr64") I("rdsspq %%rax") I("adox %%rax, %%rdx") I("sha1rnds4 $1, %%xmm1, %%xmm2") I("rdpid %%rax")
      I("crc32w (%%rdi), %%eax") I("movbe (%%rdi), %%ax") I("clwb (%%rdi)") I("cldemote (%%rdi)") I("prefetchw (%%rdi)")
      I("movabs $0xe8e9ebc3c2ff0f05, %%rax") I("movw $0xc3c3, 2(%%rdi)") I("testw $0x74eb, (%%rdi)") I("notw (%%rdi)")
      I("testb $0xe8, 1(%%rdi)") I("imul $0x1234, %%ax, %%dx") I("lock cmpxchg16b 1024(%%rdi); xor %%ecx, %%ecx")
      I("mov %%fs:0x28, %%rax") I(".byte 0x64, 0x48, 0xa1; .quad 0") I(".byte 0x64, 0x67, 0xa1; .long 0")
      I(".byte 0x66, 0x48, 0x05; .long 0xc3c3c3c3") I(".byte 0x66,0x66,0x66,0x66,0x66,0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0")
      I("lea 4(%%eax,%%ecx), %%edx") I("fldz; fstpt 2048(%%rdi)") I("pause") I("xgetbv") I("rdtscp; xor %%ecx, %%ecx")
      I("lea -128(%%rsp), %%rsp; enter $16, $0; leave; lea 128(%%rsp), %%rsp"))
GROUP(newest,
      I("vaddph %%zmm1, %%zmm2, %%zmm3") I("vfmadd132ph 64(%%rdi), %%zmm2, %%zmm3") I("vcmpph $2, %%zmm1, %%zmm2, %%k3")
      I("vmovw %%eax, %%xmm1") I("vcvtph2uqq %%xmm1, %%zmm2") I("%{vex%} vpdpwssd %%ymm1, %%ymm2, %%ymm3")
      I("vp2intersectd %%zmm1, %%zmm2, %%k2") I("serialize") I("movdiri %%rax, 8(%%rdi)") I("tilerelease")
      I("tdpbssd %%tmm1, %%tmm2, %%tmm3") I("tileloadd (%%rdi,%%rcx,1), %%tmm1") I("vzeroupper"))
/* clang-format on */

int main(int argc, char **argv)
{
    unsigned state = argc > 1 ? atoi(argv[1]) : 0;
    for (int i = 0; i < 150; i++) {
        unsigned bits = roll(&state, 1 << 16) * 0x10001;
        avx512(bits), vex(bits), legacy(bits);
        if (i < 20)
            newest(bits);
    }
    calc(state, 1);
    return 0;
}
