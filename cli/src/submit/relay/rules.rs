//! How a command wants its step to be run.

use std::time::Duration;

/// What Ctrl-C does.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Interrupt {
    /// Show the tasks' states; a second within a second ends the step.
    ShowState,
    Forward,
    #[default]
    Quit,
}

#[derive(Clone, Copy, Default)]
pub struct Rules {
    pub kill_on_bad_exit: bool,
    pub survive_node_failure: bool,
    /// `--wait`.
    pub after_first_exit: Option<Duration>,
    pub dial_timeout: Duration,
    /// How long a node may be silent before it counts as lost.
    pub silence_limit: Duration,
    pub interrupt: Interrupt,
    /// A bit for each signal number.
    pub ignored_signals: u128,
    pub quiet: bool,
    pub raw_terminal: bool,
    /// The step is another command's: leaving does not end it, and neither does the end of this one's input.
    pub attached: bool,
    /// The job was made for this step, so no other command shows what is said to its user.
    pub owns_job: bool,
}
