//! `pam_slurm_adopt.so`. It runs inside sshd, so it does little itself: `trestle adopt-login` decides, and this carries
//! out what only sshd's own process can. `cli/src/site/adopt.rs` describes what passes between them.

mod handle;

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use nix::sched::{CloneFlags, setns};
use nix::unistd::User;

use self::handle::{Handle, IGNORE, PERMISSION_DENIED, SUCCESS};

const USUAL_PROGRAM: &str = "/usr/bin/trestle";

/// # Safety
/// libpam calls it, with its handle and the module's options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pam_sm_acct_mgmt(
    pam: *mut c_void,
    _: c_int,
    count: c_int,
    words: *const *const c_char,
) -> c_int {
    let mut options = Vec::new();
    for index in 0..usize::try_from(count).unwrap_or(0) {
        // SAFETY: libpam passes `count` strings, which outlive the call.
        options.push(unsafe { CStr::from_ptr(*words.add(index)) }.to_string_lossy().into_owned());
    }
    // SAFETY: the handle is libpam's, and is not kept past the call.
    let handle = unsafe { Handle::new(pam) };
    adopt(&handle, options).unwrap_or_else(|error| {
        handle.log(format!("cannot bring the login into a job: {error}").as_bytes());
        PERMISSION_DENIED
    })
}

/// The same again, for a site whose sshd checks accounts in a process of their own, or whose other modules move a session.
///
/// # Safety
/// As for [`pam_sm_acct_mgmt`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pam_sm_open_session(
    pam: *mut c_void,
    flags: c_int,
    count: c_int,
    words: *const *const c_char,
) -> c_int {
    // SAFETY: the arguments are passed on as they came.
    unsafe { pam_sm_acct_mgmt(pam, flags, count, words) }
}

#[unsafe(no_mangle)]
pub extern "C" fn pam_sm_close_session(_: *mut c_void, _: c_int, _: c_int, _: *const *const c_char) -> c_int {
    IGNORE
}

fn adopt(handle: &Handle, mut options: Vec<String>) -> io::Result<c_int> {
    let program = take(&mut options, "program=").unwrap_or_else(|| USUAL_PROGRAM.into());
    let service = take(&mut options, "service=").unwrap_or_else(|| "sshd".into());
    if service != "*" && handle.service() != Some(service) {
        return Ok(IGNORE);
    }
    let user = handle.user().ok_or_else(|| io::Error::other("PAM names no user"))?;
    // Root must get in whatever is broken.
    if User::from_name(&user)?.is_some_and(|user| user.uid.is_root()) {
        return Ok(IGNORE);
    }
    for record in ask(&program, &user, &options)?.split(|&byte| byte == 0) {
        let Some(space) = record.iter().position(|&byte| byte == b' ') else { break };
        let text = &record[space + 1..];
        match &record[..space] {
            b"set" => handle.set_variable(text),
            b"join" => setns(File::open(OsStr::from_bytes(text))?, CloneFlags::CLONE_NEWNS)?,
            b"tell" => handle.tell(text),
            b"log" => handle.log(text),
            b"allow" => return Ok(SUCCESS),
            b"ignore" => return Ok(IGNORE),
            _ => return Ok(PERMISSION_DENIED),
        }
    }
    Err(io::Error::other(format!("{program} gave no verdict")))
}

/// Takes out an option that the module reads itself.
fn take(options: &mut Vec<String>, prefix: &str) -> Option<String> {
    let taken = options.extract_if(.., |option| option.starts_with(prefix)).last()?;
    Some(taken[prefix.len()..].to_owned())
}

fn ask(program: &str, user: &str, options: &[String]) -> io::Result<Vec<u8>> {
    let mut command = Command::new(program);
    command.args(["adopt-login", "--", &std::process::id().to_string(), user]).args(options);
    // Under su or sudo the variables are the user's.
    command.env_clear().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
    let mut answer = Vec::new();
    let read = child.stdout.take().map(|mut pipe| pipe.read_to_end(&mut answer));
    // sshd may collect the child first, so its status cannot be relied on.
    let _ = child.wait();
    read.transpose()?;
    Ok(answer)
}
