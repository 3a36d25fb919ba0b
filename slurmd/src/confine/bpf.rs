//! The device filter of cgroup v2, which is a BPF program.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;

use crate::devices::DeviceNumber;

const PROG_LOAD: libc::c_long = 5;
const PROG_ATTACH: libc::c_long = 8;
const TYPE_CGROUP_DEVICE: u32 = 15;
const ATTACH_CGROUP_DEVICE: u32 = 6;
/// Every program up the tree must agree, so none that is attached further down can lift ours.
const ALLOW_MULTI: u32 = 2;

const LOAD_WORD: u8 = 0x61;
const AND: u8 = 0x57;
const SKIP_UNLESS_EQUAL: u8 = 0x55;
const SET: u8 = 0xb7;
const EXIT: u8 = 0x95;

#[repr(C)]
struct Instruction {
    code: u8,
    registers: u8,
    offset: i16,
    value: i32,
}

#[repr(C)]
struct Load {
    kind: u32,
    length: u32,
    instructions: u64,
    licence: u64,
}

#[repr(C)]
struct Attach {
    cgroup: u32,
    program: u32,
    kind: u32,
    flags: u32,
}

fn instruction(code: u8, target: u8, source: u8, offset: i16, value: u32) -> Instruction {
    let registers = if cfg!(target_endian = "little") { source << 4 | target } else { target << 4 | source };
    Instruction { code, registers, offset, value: value as i32 }
}

/// Register 1 points at three words: the access and the kind of device, the major and the minor.
fn program(denied: &[DeviceNumber]) -> Vec<Instruction> {
    let verdict = |allow| [instruction(SET, 0, 0, 0, allow), instruction(EXIT, 0, 0, 0, 0)];
    let mut program = Vec::new();
    for device in denied {
        // Loading afresh for each device keeps the verifier's work linear.
        program.extend([
            instruction(LOAD_WORD, 2, 1, 0, 0),
            instruction(AND, 2, 0, 0, 0xffff),
            instruction(SKIP_UNLESS_EQUAL, 2, 0, 6, if device.block { 1 } else { 2 }),
            instruction(LOAD_WORD, 2, 1, 4, 0),
            instruction(SKIP_UNLESS_EQUAL, 2, 0, 4, device.major),
            instruction(LOAD_WORD, 2, 1, 8, 0),
            instruction(SKIP_UNLESS_EQUAL, 2, 0, 2, device.minor),
        ]);
        program.extend(verdict(0));
    }
    program.extend(verdict(1));
    program
}

/// # Safety
/// `attributes` must have the layout that `command` reads, and any address in it must be valid.
unsafe fn bpf<T>(command: libc::c_long, attributes: &T) -> io::Result<i32> {
    // SAFETY: the kernel reads only the size given, and takes the fields beyond it as zero.
    match unsafe { libc::syscall(libc::SYS_bpf, command, std::ptr::from_ref(attributes), size_of::<T>()) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result as i32),
    }
}

/// The program stays attached for as long as the cgroup exists.
pub(super) fn deny(cgroup: &Path, denied: &[DeviceNumber]) -> io::Result<()> {
    let folder = File::open(cgroup)?;
    let program = program(denied);
    let load = Load {
        kind: TYPE_CGROUP_DEVICE,
        length: program.len() as u32,
        instructions: program.as_ptr() as u64,
        licence: c"Apache-2.0".as_ptr() as u64,
    };
    // SAFETY: `load` is the head of the kernel's union, both addresses outlive the call, and the result is a new
    // descriptor.
    let loaded = unsafe { OwnedFd::from_raw_fd(bpf(PROG_LOAD, &load)?) };
    let attach = Attach {
        cgroup: folder.as_raw_fd() as u32,
        program: loaded.as_raw_fd() as u32,
        kind: ATTACH_CGROUP_DEVICE,
        flags: ALLOW_MULTI,
    };
    // SAFETY: `attach` is the head of the kernel's union and holds no address.
    unsafe { bpf(PROG_ATTACH, &attach) }.map(drop)
}
