//! Credentials from the site's munged, through libmunge loaded at run time.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io;
use std::net::Ipv4Addr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

use libloading::Library;

use super::error::{Error, Result};

const LIBRARY: &str = "libmunge.so.2";
const OPTION_ADDRESS: c_int = 5;
const OPTION_SOCKET: c_int = 8;
const ERROR_SOCKET: c_int = 6;

type Context = *mut c_void;
type Encode = unsafe extern "C" fn(*mut *mut c_char, Context, *const c_void, c_int) -> c_int;
type Decode = unsafe extern "C" fn(*const c_char, Context, *mut *mut c_void, *mut c_int, *mut u32, *mut u32) -> c_int;

struct Functions {
    create: unsafe extern "C" fn() -> Context,
    destroy: unsafe extern "C" fn(Context),
    set: unsafe extern "C" fn(Context, c_int, ...) -> c_int,
    get: unsafe extern "C" fn(Context, c_int, ...) -> c_int,
    describe: unsafe extern "C" fn(Context) -> *const c_char,
    encode: Encode,
    decode: Decode,
    _library: Library,
}

#[derive(Clone)]
pub struct Munge {
    functions: Arc<Functions>,
    socket: Option<CString>,
}

impl Munge {
    /// `socket` is munged's, from `AuthInfo=socket=`; without one libmunge uses its own default.
    pub fn load(socket: Option<&Path>) -> io::Result<Self> {
        // SAFETY: libmunge has no initialisers, the signatures are those of munge.h, and the library is kept for as
        // long as the pointers into it.
        let load = || unsafe {
            let library = Library::new(LIBRARY)?;
            Ok::<_, libloading::Error>(Functions {
                create: *library.get(b"munge_ctx_create\0")?,
                destroy: *library.get(b"munge_ctx_destroy\0")?,
                set: *library.get(b"munge_ctx_set\0")?,
                get: *library.get(b"munge_ctx_get\0")?,
                describe: *library.get(b"munge_ctx_strerror\0")?,
                encode: *library.get(b"munge_encode\0")?,
                decode: *library.get(b"munge_decode\0")?,
                _library: library,
            })
        };
        let functions = load().map_err(|error| io::Error::other(format!("auth/munge needs libmunge: {error}")))?;
        let socket = socket.map(|path| CString::new(path.as_os_str().as_bytes())).transpose()?;
        Ok(Self { functions: Arc::new(functions), socket })
    }

    /// A credential in which munged vouches that this process said `payload`.
    pub(super) fn encode(&self, payload: &[u8]) -> Result<Vec<u8>> {
        let size = c_int::try_from(payload.len()).map_err(|_| Error::Foreign)?;
        let mut credential = Allocated(null_mut());
        // SAFETY: the context is live, and the payload is `size` bytes long.
        self.with_context(|context| unsafe {
            (self.functions.encode)((&raw mut credential.0).cast(), context, payload.as_ptr().cast(), size)
        })?;
        // SAFETY: on success libmunge has stored a C string.
        Ok(unsafe { CStr::from_ptr(credential.0.cast()) }.to_bytes().to_vec())
    }

    /// The user and group that made `credential`, and the address of their munged, provided that it says `expected`.
    pub(super) fn verify(&self, credential: &[u8], expected: &[u8]) -> Result<(u32, u32, Ipv4Addr)> {
        let credential = CString::new(credential).map_err(|_| Error::Foreign)?;
        let mut payload = Allocated(null_mut());
        let mut size = 0;
        let mut uid = u32::MAX;
        let mut gid = u32::MAX;
        let mut origin = libc::in_addr { s_addr: 0 };
        // SAFETY: the context is live, the credential is a C string, and the other pointers are to locals. The option
        // takes a pointer to an in_addr.
        self.with_context(|context| unsafe {
            match (self.functions.decode)(credential.as_ptr(), context, &mut payload.0, &mut size, &mut uid, &mut gid) {
                0 => (self.functions.get)(context, OPTION_ADDRESS, &raw mut origin),
                failure => failure,
            }
        })?;
        let sized = !payload.0.is_null() && usize::try_from(size) == Ok(expected.len());
        // SAFETY: libmunge has stored `size` bytes there.
        if sized && unsafe { std::slice::from_raw_parts(payload.0.cast::<u8>(), expected.len()) } == expected {
            Ok((uid, gid, origin.s_addr.to_ne_bytes().into()))
        } else {
            Err(Error::Authentication("the munge credential was made for another connection".into()))
        }
    }

    fn with_context(&self, call: impl FnOnce(Context) -> c_int) -> Result<()> {
        let functions = &self.functions;
        // SAFETY: the context is live from its creation until it is destroyed. The option takes a C string, which is
        // copied. The description is null or a C string of the context, and is copied before that is destroyed.
        let (status, cause) = unsafe {
            let context = (functions.create)();
            if context.is_null() {
                return Err(Error::Io(io::ErrorKind::OutOfMemory.into()));
            }
            let mut status = 0;
            if let Some(socket) = &self.socket {
                status = (functions.set)(context, OPTION_SOCKET, socket.as_ptr());
            }
            if status == 0 {
                status = call(context);
            }
            let text = (functions.describe)(context);
            let cause =
                if text.is_null() { format!("error {status}") } else { CStr::from_ptr(text).to_string_lossy().into() };
            (functions.destroy)(context);
            (status, format!("munge: {cause}"))
        };
        match status {
            0 => Ok(()),
            ERROR_SOCKET => Err(Error::Io(io::Error::other(cause))),
            _ => Err(Error::Authentication(cause)),
        }
    }
}

/// Memory that libmunge has handed over.
struct Allocated(*mut c_void);

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or came from malloc, and has no other owner.
        unsafe { libc::free(self.0) }
    }
}
