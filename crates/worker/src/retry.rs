use std::io;
use std::time::Duration;

use gavel_judge::Cancel;
use gavel_store::Error;
use tokio::runtime::Handle;
use tokio::time::sleep;

/// The pause before an unavailable database is asked again.
pub(crate) const RETRY_DELAY: Duration = Duration::from_millis(250);

/// Repeats a step for as long as the database is unavailable.
pub(crate) async fn retry<T, F>(step: impl Fn() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let mut logged = false;
    loop {
        match step().await {
            Err(error) if error.is_unavailable() => {
                if !std::mem::replace(&mut logged, true) {
                    tracing::warn!("waiting, because {error}");
                }
                sleep(RETRY_DELAY).await;
            }
            done => return done,
        }
    }
}

/// Waits for the store through any outage on a blocking thread, unless the work is stopped.
pub(crate) fn retry_blocking<T, F>(
    runtime: &Handle,
    cancel: &Cancel,
    step: impl Fn() -> F,
) -> io::Result<T>
where
    F: Future<Output = Result<T, Error>>,
{
    let unless_stopped = || async {
        if cancel.is_cancelled() {
            return Err(Error::Failed("the job was stopped".to_owned()));
        }
        step().await
    };
    runtime.block_on(retry(unless_stopped)).map_err(io::Error::other)
}
