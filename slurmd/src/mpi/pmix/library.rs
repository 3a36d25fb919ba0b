//! The system's libpmix, loaded at run time. The layouts here are those of the PMIx standard, versions 3 to 6.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use libloading::os::unix::{Library as Loaded, RTLD_GLOBAL, RTLD_NOW};

pub type Status = c_int;
pub const SUCCESS: Status = 0;
pub const NOT_FOUND: Status = -46;
pub const NOT_SUPPORTED: Status = -47;
/// Done already, so no callback follows.
pub const OPERATION_SUCCEEDED: Status = -157;
/// This rank and those above it stand for sets of ranks.
pub const FIRST_SPECIAL_RANK: u32 = u32::MAX - 50;

const NAMES: [&str; 2] = ["libpmix.so.2", "libpmix.so"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Load(#[from] libloading::Error),
    #[error("{call} failed: {cause}")]
    Call { call: &'static str, cause: String },
    #[error("the node is not in the step")]
    NodeNotInStep,
}

#[repr(C)]
pub struct Proc {
    pub namespace: [u8; 256],
    pub rank: u32,
}

#[repr(C)]
pub struct Info {
    key: [u8; 512],
    flags: u32,
    value: RawValue,
}

#[repr(C)]
struct RawValue {
    kind: u16,
    data: RawData,
}

#[repr(C)]
union RawData {
    flag: bool,
    short: u16,
    number: u32,
    pointer: *const c_void,
    /// The largest member of the C union.
    whole: [usize; 3],
}

#[repr(C)]
struct DataArray {
    kind: u16,
    size: usize,
    array: *const Info,
}

pub enum Value {
    Flag(bool),
    Text(String),
    Short(u16),
    Number(u32),
    Rank(u32),
    List(Vec<Info>),
}

pub type Done = unsafe extern "C" fn(Status, *mut c_void);
pub type Release = unsafe extern "C" fn(*mut c_void);
pub type Deliver = unsafe extern "C" fn(Status, *const c_char, usize, *mut c_void, Option<Release>, *mut c_void);
pub type Respond = unsafe extern "C" fn(Status, *const c_char, usize, *mut c_void);

/// What the library may call. An entry that is unset is not supported.
#[repr(C)]
pub struct Module {
    pub connected: unsafe extern "C" fn(*const Proc, *mut c_void, Option<Done>, *mut c_void) -> Status,
    pub finalized: unsafe extern "C" fn(*const Proc, *mut c_void, Option<Done>, *mut c_void) -> Status,
    pub abort: Abort,
    pub fence: Fence,
    pub fetch: unsafe extern "C" fn(*const Proc, *const Info, usize, Option<Deliver>, *mut c_void) -> Status,
    /// More room than any version reads.
    pub rest: [usize; 64],
}

type Abort = unsafe extern "C" fn(
    *const Proc,
    *mut c_void,
    c_int,
    *const c_char,
    *const Proc,
    usize,
    Option<Done>,
    *mut c_void,
) -> Status;
type Fence = unsafe extern "C" fn(
    *const Proc,
    usize,
    *const Info,
    usize,
    *const c_char,
    usize,
    Option<Deliver>,
    *mut c_void,
) -> Status;

impl Proc {
    pub fn new(namespace: &str, rank: u32) -> Self {
        Self { namespace: padded(namespace), rank }
    }
}

impl Info {
    /// What the value points to is never freed: it is made once, for the life of the server's process.
    pub fn new(key: &str, value: Value) -> Self {
        const INFO: u16 = 24;
        let (kind, data) = match value {
            Value::Flag(flag) => (1, RawData { flag }),
            Value::Text(text) => (3, RawData { pointer: CString::new(text).unwrap_or_default().into_raw().cast() }),
            Value::Short(short) => (13, RawData { short }),
            Value::Number(number) => (14, RawData { number }),
            Value::List(list) => {
                let array = DataArray { kind: INFO, size: list.len(), array: list.leak().as_ptr() };
                (39, RawData { pointer: Box::into_raw(Box::new(array)).cast() })
            }
            Value::Rank(number) => (40, RawData { number }),
        };
        Self { key: padded(key), flags: 0, value: RawValue { kind, data } }
    }
}

fn padded<const N: usize>(text: &str) -> [u8; N] {
    let mut bytes = [0; N];
    bytes[..N - 1].iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
    bytes
}

pub struct Library {
    init: unsafe extern "C" fn(*const Module, *const Info, usize) -> Status,
    register_namespace: unsafe extern "C" fn(*const u8, c_int, *const Info, usize, Option<Done>, *mut c_void) -> Status,
    register_client: unsafe extern "C" fn(*const Proc, u32, u32, *mut c_void, Option<Done>, *mut c_void) -> Status,
    setup_fork: unsafe extern "C" fn(*const Proc, *mut *mut *mut c_char) -> Status,
    request_data: unsafe extern "C" fn(*const Proc, Respond, *mut c_void) -> Status,
    describe: unsafe extern "C" fn(Status) -> *const c_char,
}

impl Library {
    /// The library stays loaded until the process ends.
    pub fn load() -> Result<Self, Error> {
        // SAFETY: libpmix is sound to load. Its plugins need its symbols to be global.
        let open = |name| unsafe { Loaded::open(Some(name), RTLD_NOW | RTLD_GLOBAL) };
        let loaded = open(NAMES[0]).or_else(|error| open(NAMES[1]).map_err(|_| error))?;
        let loaded = std::mem::ManuallyDrop::new(loaded);
        // SAFETY: each field has the type that pmix_server.h gives the function of that name.
        unsafe {
            Ok(Self {
                init: symbol(&loaded, "PMIx_server_init")?,
                register_namespace: symbol(&loaded, "PMIx_server_register_nspace")?,
                register_client: symbol(&loaded, "PMIx_server_register_client")?,
                setup_fork: symbol(&loaded, "PMIx_server_setup_fork")?,
                request_data: symbol(&loaded, "PMIx_server_dmodex_request")?,
                describe: symbol(&loaded, "PMIx_Error_string")?,
            })
        }
    }

    pub fn start(&self, module: &'static Module, settings: Vec<Info>) -> Result<(), Error> {
        let settings = settings.leak();
        // SAFETY: the module and the settings live for ever.
        self.check("PMIx_server_init", unsafe { (self.init)(module, settings.as_ptr(), settings.len()) })
    }

    pub fn add_namespace(&self, name: &str, local_ranks: c_int, facts: Vec<Info>) -> Result<(), Error> {
        let name = padded::<256>(name);
        let facts = facts.leak();
        // SAFETY: without a callback the call blocks until it has done with its arguments.
        let status = unsafe {
            (self.register_namespace)(name.as_ptr(), local_ranks, facts.as_ptr(), facts.len(), None, ptr::null_mut())
        };
        self.check("PMIx_server_register_nspace", status)
    }

    /// Admits a rank of this process's own user, and gives the variables by which it finds the server.
    pub fn add_client(&self, client: &Proc, (uid, gid): (u32, u32)) -> Result<Vec<Vec<u8>>, Error> {
        // SAFETY: without a callback the call blocks until it has done with its arguments.
        let status = unsafe { (self.register_client)(client, uid, gid, ptr::null_mut(), None, ptr::null_mut()) };
        self.check("PMIx_server_register_client", status)?;
        let mut list: *mut *mut c_char = ptr::null_mut();
        // SAFETY: a null list is an empty one, which the call replaces.
        self.check("PMIx_server_setup_fork", unsafe { (self.setup_fork)(client, &mut list) })?;
        let mut variables = Vec::new();
        // SAFETY: the list is null, or holds C strings up to a null pointer.
        unsafe {
            while !list.is_null() && !(*list).is_null() {
                variables.push(CStr::from_ptr(*list).to_bytes().to_vec());
                list = list.add(1);
            }
        }
        Ok(variables)
    }

    /// Has `respond` called with what a local rank has published, once it has. `token` is only handed back.
    pub fn request_data(&self, owner: &Proc, respond: Respond, token: usize) -> Status {
        // SAFETY: the library copies the name, and does not follow the token.
        unsafe { (self.request_data)(owner, respond, ptr::without_provenance_mut(token)) }
    }

    fn check(&self, call: &'static str, status: Status) -> Result<(), Error> {
        if status == SUCCESS || status == OPERATION_SUCCEEDED {
            return Ok(());
        }
        // SAFETY: it gives a static string for every status.
        let cause = unsafe { CStr::from_ptr((self.describe)(status)) };
        Err(Error::Call { call, cause: cause.to_string_lossy().into() })
    }
}

/// # Safety
/// `T` must be the symbol's type.
unsafe fn symbol<T: Copy>(library: &Loaded, name: &str) -> Result<T, Error> {
    // SAFETY: the caller vouches for the type.
    unsafe { library.get::<T>(name.as_bytes()) }.map(|symbol| *symbol).map_err(Error::Load)
}
