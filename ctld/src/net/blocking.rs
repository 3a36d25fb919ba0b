//! Slow work, kept away from the threads that serve connections.

use proto::Refusal;

pub(super) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Refusal> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Refusal::new("Unspecified error").note(format!("the controller failed: {error}")))
}
