//! The few calls of libpam that the module makes. The program that loads the module supplies them, so no headers or
//! library are needed to build it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

pub const SUCCESS: c_int = 0;
pub const PERMISSION_DENIED: c_int = 6;
pub const IGNORE: c_int = 25;

const SERVICE_ITEM: c_int = 1;
const USER_ITEM: c_int = 2;
const ERROR_MESSAGE: c_int = 3;

unsafe extern "C" {
    fn pam_get_item(handle: *const c_void, kind: c_int, item: *mut *const c_char) -> c_int;
    fn pam_putenv(handle: *mut c_void, entry: *const c_char) -> c_int;
    fn pam_prompt(handle: *mut c_void, style: c_int, response: *mut *mut c_char, format: *const c_char, ...) -> c_int;
    fn pam_syslog(handle: *const c_void, priority: c_int, format: *const c_char, ...);
}

pub struct Handle(*mut c_void);

impl Handle {
    /// # Safety
    /// `handle` is libpam's, and stays valid for as long as the result is used.
    pub unsafe fn new(handle: *mut c_void) -> Self {
        Self(handle)
    }

    pub fn service(&self) -> Option<String> {
        self.text_item(SERVICE_ITEM)
    }

    pub fn user(&self) -> Option<String> {
        self.text_item(USER_ITEM)
    }

    fn text_item(&self, kind: c_int) -> Option<String> {
        let mut item = ptr::null();
        // SAFETY: the handle is valid, and `item` is a place for one pointer.
        let status = unsafe { pam_get_item(self.0, kind, &mut item) };
        if status != SUCCESS || item.is_null() {
            return None;
        }
        // SAFETY: these kinds of item are strings, which the handle owns.
        unsafe { CStr::from_ptr(item) }.to_str().ok().map(str::to_owned)
    }

    /// `entry` is `NAME=value`.
    pub fn set_variable(&self, entry: &[u8]) {
        let Ok(entry) = CString::new(entry) else { return };
        // SAFETY: the handle is valid, and libpam copies the string.
        unsafe { pam_putenv(self.0, entry.as_ptr()) };
    }

    pub fn tell(&self, text: &[u8]) {
        let Ok(text) = CString::new(text) else { return };
        // SAFETY: the handle is valid, the format takes one string, and this style has no response.
        unsafe { pam_prompt(self.0, ERROR_MESSAGE, ptr::null_mut(), c"%s".as_ptr(), text.as_ptr()) };
    }

    pub fn log(&self, text: &[u8]) {
        let Ok(text) = CString::new(text) else { return };
        // SAFETY: the handle is valid, and the format takes one string.
        unsafe { pam_syslog(self.0, libc::LOG_NOTICE, c"%s".as_ptr(), text.as_ptr()) };
    }
}
