//! What follows a container's last process. Each function is the whole work of a helper, and gives its exit status.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::Path;

use super::error::Result;
use super::keeper::ORIGIN;
use super::link::{Ready, Report};
use super::namespaces;
use super::request::Request;
use super::store::Store;

/// `--container-save`. It reports that it is ready once the file is whole.
pub fn save(request: &Request, root: &Path, file: &Path, socket: &OwnedFd) -> u8 {
    let pack = || -> Result<()> {
        let settings = request.settings()?;
        // Images have files that not even their owner may read.
        namespaces::create_user(true)?;
        let origin = fs::read(root.join(ORIGIN));
        let _ = fs::remove_file(root.join(ORIGIN));
        let saved = image::save(&settings, root, file);
        let _ = origin.and_then(|origin| fs::write(root.join(ORIGIN), origin));
        Ok(saved?)
    };
    match pack() {
        Ok(()) => Report::Ready(Ready::default()).send(socket),
        Err(cause) => Report::failed(cause).send(socket),
    }
    0
}

/// Removes the folder of a step that ran its course. It does without enroot.conf, whose reading can take a shell.
pub fn tidy(record: &Path) -> u8 {
    Store::of_record(record).map(|store| store.tidy()).is_none().into()
}

/// The same after a start or a save that was cut short, with what that has left half written.
pub fn sweep(request: &Request) -> u8 {
    let Ok(settings) = request.settings() else { return 1 };
    image::sweep(&settings);
    Store::open(&settings, request).map(|store| store.tidy()).is_err().into()
}
