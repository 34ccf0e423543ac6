"""How each workload is built, and how each case is recorded."""
from dataclasses import dataclass, field, replace

STATIC = "-static -Wl,--gc-sections"
PROGRAMS = {
    "calc": "gcc -O2 calc.c",
    "calc-static": f"gcc -O2 calc.c {STATIC}",
    "threads": "gcc -O2 threads.c -pthread",
    "forker": "gcc -O2 forker.c",
    "shapes": "g++ -O2 shapes.cc",
    "loader": "gcc -O2 loader.c",
    "plugin1.so": "gcc -O2 -shared -fPIC -DVARIANT=1 plugin.c",
    "plugin2.so": "gcc -O2 -shared -fPIC -DVARIANT=2 plugin.c",
    "isa": f"gcc -O2 -fcf-protection isa.c {STATIC}",
    "tricks": f"gcc -O2 tricks.c {STATIC}",
    "clock": "gcc -O2 clock.c",
    "ptwrite": f"gcc -O2 ptwrite.c {STATIC}",
    "i386": "gcc -O2 -m32 -fPIC -ffreestanding -nostdlib -static i386.c",
    "i386-debug": "gcc -O2 -g -m32 -fPIC -ffreestanding -nostdlib -static i386.c",
    "unwind": "g++ -O2 unwind.cc",
    "tailcalls": "gcc -O2 tailcalls.c",
    "coroutines": "gcc -O2 coroutines.c",
    "fibers": "gcc -O2 fibers.c",
    "needle": "gcc -O2 -g needle.c",
    "sqlrun": "gcc -O2 sqlrun.c -l:libsqlite3.a -lm",
}


@dataclass
class Case:
    about: str
    command: str                # {} stands for a seeded number
    config: dict = field(default_factory=dict)
    needs: tuple = ()           # other programs it runs or loads
    omit: tuple = ()            # files left out of symfs
    partial: bool = False       # how much a decoder recovers is up to the decoder
    is_benchmark: bool = False
    stacks: bool = True         # write callers.TID.txt
    prints_truth: bool = False  # its output is JSON to be added to truth.json
    is_language: bool = False   # the program is one of languages.py
    stacks_apart: int = 16384   # a stack pointer loaded this far from every stack in use begins a new one

    @property
    def is_system_program(self):
        """Not one of our workloads.  It finds a file of seeded text, `words`, in its folder."""
        return self.command.startswith("/")


def vary(rng, cfg):
    """Seeded defaults for whatever a case does not pin down."""
    cyc, lossy = cfg.get("cyc"), cfg.get("overflow_every") or cfg.get("full_every")
    chosen = dict(long_tnt=rng.random() < 0.3 and not cyc, deferred_tip=rng.random() < 0.3 and not cyc,
                  odd_ip_forms=rng.random() < 0.5, psb_period=rng.choice((0, 1, 2, 3)),
                  watermark=rng.choice((4096, 8192, 16384)), tick=rng.choice((20_000, 50_000, 150_000)),
                  mtc_period=3 if lossy else rng.choice((0, 3, 3)),
                  sleep_in_exec=not cfg.get("mtc", True) or cfg.get("mtc_period", 0) > 3 or rng.random() < 0.5)
    if cfg.get("bts"):
        chosen = dict(tick=chosen["tick"] * 10, watermark=chosen["watermark"] * 16)
    return {**chosen, **cfg}


PLUGINS = ("plugin1.so", "plugin2.so")
THREAD = dict(per_cpu=False)
BTS = dict(bts=True, per_cpu=False)
PLAIN = dict(long_tnt=False, deferred_tip=False, odd_ip_forms=False, psb_period=3, mtc_period=3)
BENCH = dict(PLAIN, tick=2_000_000, watermark=1 << 18)
SCRIPT = """import collections, json, re
table = dict(("k%d" % n, [n, str(n), dict(a=n * 1.5)]) for n in range(300))
for _ in range(25):
    text = json.dumps(table)
    json.loads(text)
    sorted(collections.Counter(re.findall("[a-z0-9]+", text)).items(), key=lambda item: item[::-1])"""

CASES = {
    "thread-timeless": Case("per-thread, tsc=0: no time at all; static non-PIE; the simplest case",
                            "calc-static {} 5", dict(THREAD, **PLAIN, tsc=False, mtc=False)),
    "thread-default": Case("plain --per-thread: TSC and MTC packets, but no TIME in the side band",
                           "calc {} 8", THREAD),
    "thread-tsc": Case("per-thread with -T, TSC only (mtc=0); static",
                       "calc-static {} 12", dict(THREAD, sample_time=True, mtc=False)),
    "tsc-stale": Case("as thread-tsc, but the only TSC before the first instruction is older than the MMAP2 of the "
                      "program: perf fails on the start of the trace", "calc-static {} 6",
                      dict(THREAD, **PLAIN, sample_time=True, mtc=False, sleep_in_exec=False), partial=True),
    "thread-mtc": Case("per-thread with -T, TSC and a slow MTC (mtc_period=9, wider than TMA's 16 bits); static",
                       "calc-static {} 20", dict(THREAD, sample_time=True, mtc_period=9)),
    "thread-attach": Case("--per-thread -T -p PID: 4 running threads, a buffer each, made-up COMM and MMAP2 at time 0, "
                          "traces that begin deep in a call stack", "threads {} 4 3",
                          dict(THREAD, sample_time=True, attach=True)),
    "cpu-wide": Case("per-cpu, 7 threads on 4 CPUs, migrations, MTC, SWITCH_CPU_WIDE, thread renaming",
                     "threads {} 3 6"),
    "cpu-unpriv": Case("per-cpu, 6 threads on 3 CPUs, migrations, MTC, unprivileged SWITCH",
                       "threads {} 3 5", dict(privileged=False, cpus=3)),
    "cyc": Case("per-cpu, cyc=1 with no threshold, CBR changes", "threads {} 3 3", dict(cyc=True)),
    "cyc-thresh": Case("per-thread with -T, cyc=1, cyc_thresh=5; static",
                       "calc-static {} 10", dict(THREAD, sample_time=True, cyc=True, cyc_thresh=5)),
    "noretcomp": Case("per-cpu, noretcomp=1", "calc {} 10", dict(noretcomp=True)),
    "encodings": Case("long TNT, deferred TIPs, every IP form, PSB every 2 KiB, mtc_period=0", "calc {} 15",
                      dict(long_tnt=True, deferred_tip=True, odd_ip_forms=True, psb_period=0, mtc_period=0)),
    "fork-exec": Case("5 processes: fork, fork+exec, vfork+exec, grandchild, exec in the parent; two PIEs at one "
                      "address", "forker {}", needs=("calc", "calc-static")),
    "cxx": Case("PIE C++: PLT, lazy binding, exceptions, tail calls, longjmp, recursion over 1000 deep, nested "
                "signals, SIGSEGV", "shapes {}"),
    "unwind": Case("exceptions caught and rethrown in recursive functions, destructors, longjmp out of recursion, "
                   "siglongjmp out of handlers, one on an alternate stack", "unwind {}"),
    "tail-calls": Case("100,000 indirect tail calls in a row, mutual tail recursion, .cold parts, a PLT tail call",
                       "tailcalls {}"),
    "coroutines": Case("4 ucontext coroutines resumed in turn, yielding from nested calls", "coroutines {}"),
    "fibers": Case("fibers that switch by a jump, to one another and to a scheduler; arrays of variable size",
                   "fibers {}"),
    "needle": Case("2000 requests numbered by PTWRITE, 3 of them slow for different reasons; cyc=1; debug information",
                   "needle {}", dict(cyc=True, ptw=True, tick=10_000_000, preempt=0, watermark=1 << 21),
                   prints_truth=True),
    "dlopen": Case("two plugins loaded and unloaded in turn at one address", "loader {}",
                   needs=PLUGINS),
    "dlopen-untimed": Case("as dlopen, but only the AUX records order the trace against the mappings", "loader {}",
                           THREAD, needs=PLUGINS),
    "dlopen-bts": Case("as dlopen-untimed, by BTS", "loader {}", BTS, needs=PLUGINS),
    "cpu-timeless": Case("per-cpu with tsc=0: only the AUX records tell the threads", "threads {} 1 3",
                         dict(tsc=False, mtc=False)),
    "cpu-unpriv-tsc": Case("as cpu-unpriv with mtc=0: a thread that exits has no SWITCH, and the TSC of the next is "
                           "older than its SWITCH", "threads {} 1 5",
                           dict(mtc=False, privileged=False, cpus=2), partial=True),
    "isa": Case("AVX-512/EVEX, VEX, FP16, AMX, CET, odd prefixes and immediates", "isa {}"),
    "tricks": Case("retpoline, call to next instruction, push+ret, ret imm, LOOP/JRCXZ, overlapping code, swapcontext",
                   "tricks {}"),
    "tricks-pop": Case("as tricks, but RETs are still compressed after a mismatched one: every RET must pop the stack",
                       "tricks {}", dict(keep_stack_on_miss=True)),
    "vdso": Case("calls into the vDSO, which is only in the build-id cache symfs/.debug; sleeps", "clock {}",
                 dict(vdso=True)),
    "i386": Case("32-bit program: MODE.Exec 32, int 0x80, opcodes invalid in 64-bit mode", "i386 {}"),
    "i386-debug": Case("as i386, with debug information: source lines, and no code but our own", "i386-debug {}",
                       dict(cyc=True)),
    "overflow": Case("OVF, resolved both in user mode (FUP) and in the kernel (TIP.PGE)", "threads {} 4 3",
                     dict(overflow_every=40_000, tick=20_000)),
    "lost-aux": Case("AUX buffer full: truncated flag, data missing, restart with and without PSB", "threads {} 5 3",
                     dict(full_every=80_000, tick=50_000, cpus=2)),
    "snapshot": Case("per-thread with -T, snapshots that start mid-packet, some overlapping, some with gaps",
                     "calc-static {} 20", dict(THREAD, sample_time=True, snapshot=8192, watermark=8192, psb_period=0)),
    "snapshot-cpu": Case("per-cpu snapshots, multi-threaded", "threads {} 5 4",
                         dict(snapshot=8192, watermark=12288, psb_period=0, cpus=2, mtc_period=3)),
    "ptwrite": Case("PTW packets of 4 and 8 bytes with FUP", "ptwrite {}", dict(ptw=True, fup_on_ptw=True)),
    "ptwrite-nofup": Case("PTW packets without FUP", "ptwrite {}", dict(THREAD, sample_time=True, ptw=True)),
    "pipe": Case("pipe-mode file (perf record -o -), per-cpu, multi-threaded", "threads {} 3 3", dict(pipe=True)),
    "missing-binary": Case("as dlopen, but plugin2.so is not in symfs", "loader {}", dict(deferred_tip=False),
                           needs=PLUGINS, omit=("plugin2.so",), partial=True),
    "missing-noretcomp": Case("as missing-binary, with noretcomp=1", "loader {}",
                              dict(deferred_tip=False, noretcomp=True),
                              needs=PLUGINS, omit=("plugin2.so",), partial=True),
    "bts": Case("BTS, one thread, dynamic PIE", "calc {} 4", BTS),
    "bts-threads": Case("BTS, -p PID: 4 running threads, a buffer each", "threads {} 3 3", dict(BTS, attach=True)),
    "bts-snapshot": Case("BTS snapshots, some overlapping, some with gaps", "calc-static {} 8",
                         dict(BTS, snapshot=24 * 4096, watermark=24 * 4096)),
    "bts-raw": Case("BTS with kernel-to-user records and no null record ending a buffer", "calc-static {} 4",
                    dict(BTS, bts_kernel_edges=True, bts_null_tail=False)),
    "program-ls": Case("ls", "/bin/ls -lR /usr/include/x86_64-linux-gnu/sys"),
    "program-sort": Case("sort", "/usr/bin/sort -k 2,2nr words"),
    "program-sed": Case("sed", "/bin/sed -E 's/([a-f]+)[0-9]/<\\1>/g' words"),
    "program-bash": Case("bash, with a subshell, a pipe and a signal handler",
                         "/bin/bash -c 'trap : USR1; kill -USR1 $$; (echo $(({} * 2))) | /bin/cat'"),
    "program-python": Case("Python, with an exception", "/usr/bin/python3 -I -S -c 'try: [][{}]\nexcept: pass'"),
    "bench-calls": Case("SQLite running SQL, per-cpu, TSC+MTC", "sqlrun {} 410", BENCH, is_benchmark=True),
    "bench-calls-10x": Case("the same, ten times as long", "sqlrun {} 4000", BENCH, is_benchmark=True, stacks=False),
    "bench-threads": Case("6 SQLite clients on 4 CPUs, cyc=1", "sqlrun {} 228 6", dict(BENCH, cyc=True),
                          is_benchmark=True, stacks=False),
    "bench-python": Case("Python, with JSON, regular expressions and sorting", f"/usr/bin/python3 -I -S -c '{SCRIPT}'",
                         BENCH, is_benchmark=True, stacks=False),
}

# Programs whose frames end in other ways than by a return, again with segments so short that a piece can begin
# in the midst of each exception, longjmp, signal, switch of stacks and run of tail calls.
UNWINDING = {f"{name}-dense": replace(CASES[name], about=f"as {name}, with a PSB every 100 bytes",
                                      config={**CASES[name].config, "psb_bytes": 100})
             for name in ("coroutines", "cxx", "fibers", "fork-exec", "tail-calls", "tricks", "unwind")}
CASES.update(UNWINDING)

# Goroutines and OCaml's fibers have small stacks that lie side by side.
SMALL_STACKS = dict(stacks_apart=128)
LANGUAGES = {
    "c-gcc": Case("C, gcc: tail calls, an interpreter, IFUNCs, setjmp and __builtin_setjmp in recursion", "c-gcc"),
    "c-clang": Case("the same by clang", "c-clang"),
    "c-stripped": Case("the same by gcc, static and stripped", "c-stripped"),
    "c-thunks": Case("the same by gcc, with retpolines and return thunks", "c-thunks"),
    "c-inline-thunks": Case("the same with those thunks inline", "c-inline-thunks"),
    "c-clang-thunks": Case("the same by clang, with retpolines", "c-clang-thunks"),
    "c-gcc-fibers": Case("C, gcc: swapcontext and hand-written fibers", "c-gcc fibers"),
    "c-clang-fibers": Case("the same by clang", "c-clang fibers"),
    "c-stripped-fibers": Case("the same by gcc, static and stripped", "c-stripped fibers"),
    "cxx-gcc": Case("C++, g++: exceptions caught and rethrown in recursion, coroutines", "cxx-gcc"),
    "cxx-stripped": Case("the same, stripped", "cxx-stripped"),
    "cxx-clang": Case("the same by clang++", "cxx-clang"),
    "cxx-sections": Case("the same with a section for each basic block", "cxx-sections"),
    "cxx-sections-stripped": Case("the same with those sections, stripped", "cxx-sections-stripped"),
    "rust": Case("Rust: iterators, panics caught and resumed in recursion, an async executor", "rust"),
    "ocaml": Case("OCaml: handlers in recursion, raising again, tail calls", "ocaml"),
    "ocaml-effects": Case("OCaml 5: fibers that effects suspend, resume and abort", "ocaml-effects", **SMALL_STACKS),
    "pascal": Case("Free Pascal: except and finally in recursion, raising again", "pascal"),
    "go": Case("Go: channels, select, stack growth, defer and recover, garbage collection", "go", **SMALL_STACKS),
    "javascript": Case("JavaScript, node --jitless: throws caught at several depths", "javascript"),
}
CASES.update((name, replace(case, is_language=True)) for name, case in LANGUAGES.items())
