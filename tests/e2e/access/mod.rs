//! Reaching, watching and debugging a job: `trestle logs`, `forward`, `shell`, `ssh-config`, `why` and `rerun`.

mod containers;
mod ended;
mod inside;
mod logs;

use harness::Output;

#[track_caller]
fn fails_in_one_line(output: &Output, cause: &str) {
    output.refused(cause);
    assert_eq!((output.status, output.stderr.lines().count()), (1, 1), "{output:#?}");
}
