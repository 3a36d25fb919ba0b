//! A session with PostgreSQL, through libpq loaded at run time. Values travel in binary, and no wait is unbounded.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::os::fd::BorrowedFd;
use std::ptr::null;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use libloading::Library;
use nix::poll::{PollFd, PollFlags, poll};

use crate::database::StoreError;

type Handle = *mut c_void;
type Texts = *const *const c_char;

const CONNECTION_OK: c_int = 0;
const COMMAND_OK: c_int = 1;
const TUPLES_OK: c_int = 2;
const BINARY: c_int = 1;
const BYTEA: i32 = 17;
/// How often a wait asks whether to go on.
const POLL_MILLISECONDS: u8 = 100;

/// The site's connection string comes after these, and so may change them.
const DEFAULTS: [(&CStr, &CStr); 5] = [
    (c"connect_timeout", c"2"),
    (c"keepalives_idle", c"2"),
    (c"keepalives_interval", c"1"),
    (c"tcp_user_timeout", c"10000"),
    (c"target_session_attrs", c"read-write"),
];

macro_rules! functions {
    ($($field:ident = $symbol:literal: fn($($argument:ty),*) $(-> $result:ty)?;)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _library: Library,
        }

        fn load() -> Result<Functions, libloading::Error> {
            // SAFETY: the signatures are those of libpq-fe.h, and the library is kept as long as the pointers into it.
            unsafe {
                let library = Library::new("libpq.so.5")?;
                Ok(Functions { $($field: *library.get($symbol.as_bytes())?,)* _library: library })
            }
        }
    };
}

functions! {
    connect = "PQconnectdbParams": fn(Texts, Texts, c_int) -> Handle;
    status = "PQstatus": fn(Handle) -> c_int;
    message = "PQerrorMessage": fn(Handle) -> *const c_char;
    set_nonblocking = "PQsetnonblocking": fn(Handle, c_int) -> c_int;
    socket = "PQsocket": fn(Handle) -> c_int;
    send = "PQsendQueryParams":
        fn(Handle, *const c_char, c_int, *const c_uint, Texts, *const c_int, *const c_int, c_int) -> c_int;
    flush = "PQflush": fn(Handle) -> c_int;
    consume = "PQconsumeInput": fn(Handle) -> c_int;
    is_busy = "PQisBusy": fn(Handle) -> c_int;
    result = "PQgetResult": fn(Handle) -> Handle;
    finish = "PQfinish": fn(Handle);
    result_status = "PQresultStatus": fn(Handle) -> c_int;
    rows = "PQntuples": fn(Handle) -> c_int;
    columns = "PQnfields": fn(Handle) -> c_int;
    value = "PQgetvalue": fn(Handle, c_int, c_int) -> *const u8;
    length = "PQgetlength": fn(Handle, c_int, c_int) -> c_int;
    clear = "PQclear": fn(Handle);
}

static LIBPQ: LazyLock<Result<Functions, libloading::Error>> = LazyLock::new(load);

/// A null reads as no bytes.
pub(super) struct Row(Vec<Vec<u8>>);

impl Row {
    pub fn bytes(&self, column: usize) -> &[u8] {
        self.0.get(column).map_or(&[], Vec::as_slice)
    }

    /// For a `bigint`.
    pub fn number(&self, column: usize) -> i64 {
        self.bytes(column).try_into().map_or(0, i64::from_be_bytes)
    }

    pub fn flag(&self, column: usize) -> bool {
        self.bytes(column) == [1]
    }
}

/// A parameter of type `bytea[]`.
pub(super) fn array<'a>(items: impl ExactSizeIterator<Item = &'a [u8]>) -> Vec<u8> {
    // One dimension, no nulls, the type, the length, and the first index.
    let mut bytes = [1, 0, BYTEA, items.len() as i32, 1].map(i32::to_be_bytes).concat();
    for item in items {
        bytes.extend((item.len() as i32).to_be_bytes());
        bytes.extend(item);
    }
    bytes
}

/// After an error a session is in no known state, and must be dropped.
pub(super) struct Session {
    pq: &'static Functions,
    handle: Handle,
    /// How long [`Self::run`] waits.
    pub timeout: Duration,
}

// SAFETY: libpq lets any thread use a connection, one at a time, and every use takes `&mut self`.
unsafe impl Send for Session {}

impl Session {
    pub fn connect(target: &str, timeout: Duration) -> Result<Self, StoreError> {
        let pq = LIBPQ.as_ref().map_err(|error| StoreError::Unusable(format!("PostgreSQL needs libpq: {error}")))?;
        let target = CString::new(target).map_err(failed)?;
        let pairs = DEFAULTS.into_iter().chain([(c"dbname", target.as_c_str())]);
        let (keys, values): (Vec<_>, Vec<_>) =
            pairs.map(|(key, value)| (key.as_ptr(), value.as_ptr())).chain([(null(), null())]).unzip();
        // SAFETY: both lists hold C strings and end with a null.
        let mut session = Self { pq, handle: unsafe { (pq.connect)(keys.as_ptr(), values.as_ptr(), 1) }, timeout };
        // SAFETY: the handle is live, or null, which `status` reports as a failure.
        if unsafe { (pq.status)(session.handle) != CONNECTION_OK || (pq.set_nonblocking)(session.handle, 1) != 0 } {
            return Err(session.error());
        }
        Ok(session)
    }

    /// Runs one statement.
    pub fn run(&mut self, sql: &str, values: &[&[u8]]) -> Result<Vec<Row>, StoreError> {
        self.run_while(sql, values, &|| true)
    }

    /// The same, giving up early once the answer is no longer `wanted`.
    pub fn run_while(
        &mut self,
        sql: &str,
        values: &[&[u8]],
        wanted: &dyn Fn() -> bool,
    ) -> Result<Vec<Row>, StoreError> {
        let Self { pq, handle, .. } = *self;
        let deadline = Instant::now() + self.timeout;
        let sql = CString::new(sql).map_err(failed)?;
        let pointers: Vec<*const c_char> = values.iter().map(|value| value.as_ptr().cast()).collect();
        let lengths = values.iter().map(|value| c_int::try_from(value.len()).map_err(failed));
        let lengths = lengths.collect::<Result<Vec<_>, _>>()?;
        let formats = vec![BINARY; values.len()];
        let count = values.len() as c_int;
        // SAFETY: the handle is live, and each list has `count` entries. libpq copies the values.
        let sent = unsafe {
            (pq.send)(
                handle,
                sql.as_ptr(),
                count,
                null(),
                pointers.as_ptr(),
                lengths.as_ptr(),
                formats.as_ptr(),
                BINARY,
            )
        };
        if sent == 0 {
            return Err(self.error());
        }
        let mut rows = Vec::new();
        // A statement's rows come before its commit. Only the end of the results says that it has committed.
        loop {
            self.await_result(&|| Instant::now() < deadline && wanted())?;
            // SAFETY: the handle is live. So is the result until it is cleared, and libpq gives a pointer to `length`
            // bytes for each of its values, also for a null.
            let status = unsafe {
                let result = (pq.result)(handle);
                if result.is_null() {
                    return Ok(rows);
                }
                for row in 0..(pq.rows)(result) {
                    let value = |column| {
                        let length = (pq.length)(result, row, column) as usize;
                        std::slice::from_raw_parts((pq.value)(result, row, column), length).to_vec()
                    };
                    rows.push(Row((0..(pq.columns)(result)).map(value).collect()));
                }
                let status = (pq.result_status)(result);
                (pq.clear)(result);
                status
            };
            if !matches!(status, COMMAND_OK | TUPLES_OK) {
                return Err(self.error());
            }
        }
    }

    fn await_result(&mut self, wanted: &dyn Fn() -> bool) -> Result<(), StoreError> {
        let Self { pq, handle, .. } = *self;
        loop {
            // SAFETY: the handle is live.
            let (unsent, busy, socket) = unsafe { ((pq.flush)(handle), (pq.is_busy)(handle), (pq.socket)(handle)) };
            if unsent < 0 || socket < 0 {
                return Err(self.error());
            } else if unsent == 0 && busy == 0 {
                return Ok(());
            } else if !wanted() {
                return Err(failed("the server did not answer in time"));
            }
            let events = if unsent == 0 { PollFlags::POLLIN } else { PollFlags::POLLIN | PollFlags::POLLOUT };
            // SAFETY: the socket stays open until the next call into libpq.
            let socket = unsafe { BorrowedFd::borrow_raw(socket) };
            // An interruption only makes the loop go round.
            let _ = poll(&mut [PollFd::new(socket, events)], POLL_MILLISECONDS);
            // SAFETY: the handle is live.
            if unsafe { (pq.consume)(handle) } == 0 {
                return Err(self.error());
            }
        }
    }

    fn error(&mut self) -> StoreError {
        // SAFETY: the message is a C string, also for a null handle, and is copied at once.
        let message = unsafe { CStr::from_ptr((self.pq.message)(self.handle)) }.to_string_lossy();
        failed(message.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the handle is live or null, and is not used again.
        unsafe { (self.pq.finish)(self.handle) }
    }
}

pub(super) fn failed(cause: impl ToString) -> StoreError {
    StoreError::Postgres(cause.to_string())
}
