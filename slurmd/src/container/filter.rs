//! The seccomp filter under which changes of owner, user and group report success and do nothing. A container has only
//! one user, and package managers would fail without it.

use std::io;

use libc::{c_long, sock_filter};
use nix::errno::Errno;

/// `AUDIT_ARCH_*`, which is the ELF machine, marked as 64-bit and little-endian.
const ARCHITECTURE: u32 = 0xc000_0000
    | if cfg!(target_arch = "x86_64") {
        libc::EM_X86_64
    } else if cfg!(target_arch = "aarch64") {
        libc::EM_AARCH64
    } else if cfg!(target_arch = "powerpc64") {
        libc::EM_PPC64
    } else {
        libc::EM_RISCV
    } as u32;

const CALLS: &[c_long] = &[
    #[cfg(any(target_arch = "x86_64", target_arch = "powerpc64"))]
    libc::SYS_chown,
    #[cfg(any(target_arch = "x86_64", target_arch = "powerpc64"))]
    libc::SYS_lchown,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setuid,
    libc::SYS_setgid,
    libc::SYS_setreuid,
    libc::SYS_setregid,
    libc::SYS_setresuid,
    libc::SYS_setresgid,
    libc::SYS_setgroups,
];

/// The caller must still have the capabilities that came with its user namespace.
pub fn install() -> io::Result<()> {
    let instruction =
        |code: u32, k: u32, jt: usize, jf: usize| sock_filter { code: code as u16, jt: jt as u8, jf: jf as u8, k };
    let load = |offset: usize| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0);
    let compare =
        |value, if_equal, if_not| instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, if_equal, if_not);
    let answer = |verdict| instruction(libc::BPF_RET | libc::BPF_K, verdict, 0, 0);

    // A jump says how many instructions to pass over.
    let mut program = vec![
        load(std::mem::offset_of!(libc::seccomp_data, arch)),
        compare(ARCHITECTURE, 0, CALLS.len() + 1),
        load(std::mem::offset_of!(libc::seccomp_data, nr)),
    ];
    for (place, &call) in CALLS.iter().enumerate() {
        program.push(compare(call as u32, CALLS.len() - place, 0));
    }
    program.push(answer(libc::SECCOMP_RET_ALLOW));
    // The error number is zero.
    program.push(answer(libc::SECCOMP_RET_ERRNO));

    let whole = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // Without this flag some kernels switch speculation off for the job, which slows it.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `whole` describes the vector, which outlives the call. The kernel copies it.
    Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const whole) })?;
    Ok(())
}
