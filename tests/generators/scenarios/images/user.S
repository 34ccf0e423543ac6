/* The user programs; -DPROG_<name> selects one.  All are linked at the same address. */
#include "macros.inc"

FN _start
	WORK 2
	call main
	SYS NR_exit
	ud2
END

FN compute
	WORK 2
	MAYBE 1f
	call mix
1:	SPIN 2
	ret
END

FN mix
	WORK 4
	ret
END

.macro WRAP name, nr
FN \name
	SYS \nr
	ret
END
.endm
WRAP read, NR_read
WRAP write, NR_write
WRAP getpid, NR_getpid
WRAP sched_yield, NR_sched_yield
WRAP nanosleep, NR_nanosleep

#if defined PROG_worker
FN main
1:	call compute
	HOOK may_fault
	mov %r8, (%r10)
	ASK library_function
	call *%rax
	call read
	call compute
	MAYBE 2f
	call sched_yield
2:	MAYBE 3f
	call nanosleep
3:	UNLESS should_quit, 1b
	ret
END

#elif defined PROG_shell
FN main
1:	call nanosleep
	UNLESS recording, 1b
	SYS NR_fork
	test %eax, %eax
	jne 2f
	call compute
	SYS NR_execve
2:	SYS NR_clone
	test %eax, %eax
	jne 3f
	call helper_thread
	SYS NR_exit
3:	call write
	call nanosleep
	call compute
	jmp 3b
END

FN helper_thread
	call compute
	call getpid
	call compute
	ret
END

#elif defined PROG_hello
FN main
	call compute
	call write
	ret
END

#elif defined PROG_yielder
FN main
1:	call sched_yield
	jmp 1b
END

#elif defined PROG_perf
/* The child that `perf record` forks to start a workload. */
FN main
1:	call nanosleep
	UNLESS recording, 1b
	SYS NR_execve
END

#elif defined PROG_caller
/* Passes through every patch site of the kernel. */
FN main
1:	call getpid
	call read
	call write
	HOOK long_think
	WORK 1
	jmp 1b
END

#elif defined PROG_tracectl
FN main
1:	call nanosleep
	UNLESS recording, 1b
2:	HOOK long_think
	WORK 1
	UNLESS pokes_left, 2b
	SYS NR_ioctl
	jmp 2b
END

#elif defined PROG_qemu || defined PROG_kvmtest
FN main
1:	call compute
	SYS NR_ioctl
	jmp 1b
END

#ifdef PROG_kvmtest
/* Runs inside the virtual machine, at the address it has in this process. */
FN guest_code
1:	call compute
	call compute
	MAYBE 1b
	call ucall
	jmp 1b
END

FN ucall
	WORK 2
	out %al, (%dx)
	ret
END
#endif

#elif defined PROG_guestapp
FN main
1:	call compute
	call getpid
	jmp 1b
END

#elif defined PROG_jitvm
FN main
	SYS NR_mmap			/* the jitdump marker */
	SYS NR_mmap			/* the code cache */
	lea runtime_helper(%rip), %r12
1:	UNLESS jit_work_left, 9f
	call compile_method
	mov $5, %ebx
2:	ASK jit_entry
	call *%rax
	dec %ebx
	jne 2b
	MAYBE 1b
	call nanosleep
	jmp 1b
9:	ret
END

FN compile_method
	call compute
	HOOK jit_emit
	WORK 2
	call write
	ret
END

FN runtime_helper
	WORK 3
	ret
END

#elif defined PROG_probe
/* PTWRITE and transactions. */
FN main
1:	call compute
	ASK payload
	ptwrite %eax
	call transfer
	ASK payload
	ptwrite %rax
	HOOK may_fault
	mov %r8, (%r10)
	call nanosleep
	UNLESS should_reboot, 1b
	SYS NR_reboot
	jmp 1b
END

FN transfer
	xbegin 2f
	call compute
	HOOK may_conflict
	WORK 1
	UNLESS lock_is_held, 1f
	xabort $0xff
1:	xend
	ret
2:	call mix			/* the fallback path */
	ret
END

#elif defined PROG_server
/* Answers requests from a cache, or else from the disk. */
FN main
1:	call handle_request
	UNLESS should_quit, 1b
	ret
END

FN handle_request
	call parse_request
	call find_page
	call send_reply
	ret
END

FN parse_request
	SPIN 6
	call compute
	ret
END

FN find_page
	call compute
	UNLESS cache_misses, 1f
	call load_from_disk
1:	ret
END

FN load_from_disk
	call read
	call nanosleep
	call compute
	ret
END

FN send_reply
	call compute
	call write
	ret
END

#elif defined PROG_cruncher
FN main
1:	mov $4, %ebx
2:	call compute
	ASK library_function
	call *%rax
	dec %ebx
	jne 2b
	MAYBE 3f
	MAYBE 3f
	call nanosleep
3:	UNLESS should_quit, 1b
	ret
END
#endif
