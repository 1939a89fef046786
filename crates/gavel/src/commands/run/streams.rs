//! Connects the program to this process's standard streams.

use std::io::{self, BufRead, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use gavel_core::{Live, OutputStream, Phase};
use tokio::sync::Notify;

/// The most that is kept of each stream, for comparing it or putting it in JSON.
pub const MAX_KEPT_BYTES: usize = 64 << 20;

/// Passes standard input to `take` until the input ends or `take` returns false, then drops `take`.
pub fn feed(mut take: impl FnMut(&[u8]) -> bool + Send + 'static) -> io::Result<()> {
    let pump = move || {
        let mut stdin = io::stdin().lock();
        loop {
            match stdin.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_) | Ok([]) => return,
                Ok(chunk) => {
                    let length = chunk.len().min(Live::CHUNK_BYTES);
                    if !take(&chunk[..length]) {
                        return;
                    }
                    stdin.consume(length);
                }
            }
        }
    };
    // The thread is never joined, since a read from a terminal cannot be cancelled.
    thread::Builder::new().spawn(pump).map(drop)
}

/// The destination of the compiler's and the program's output.
pub struct Output {
    /// Whether output is only kept for the JSON report, and not printed.
    withholds: bool,
    keeps_stdout: bool,
    kept: Mutex<Kept>,
    has_failed: Notify,
}

#[derive(Default)]
pub struct Kept {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub compile_output: Vec<u8>,
    pub is_stdout_cut: bool,
    pub is_cut: bool,
    /// Whether the last output that was printed lacked a line end.
    pub is_mid_line: bool,
    failure: Option<io::Error>,
}

impl Output {
    pub fn new(withholds: bool, keeps_stdout: bool) -> Self {
        Self { withholds, keeps_stdout, kept: Mutex::default(), has_failed: Notify::new() }
    }

    /// Prints or keeps `bytes`. A slow reader blocks this call, which slows the program down too.
    pub fn write(&self, phase: Phase, stream: OutputStream, bytes: &[u8]) {
        let is_stdout = phase == Phase::Run && stream == OutputStream::Stdout;
        if self.withholds || (is_stdout && self.keeps_stdout) {
            self.keep(phase, is_stdout, bytes);
        }
        if self.withholds {
            return;
        }
        self.kept().is_mid_line = !bytes.ends_with(b"\n");
        if !is_stdout {
            let _ = io::stderr().write_all(bytes);
        } else if let Err(error) = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
        {
            self.kept().failure = Some(error);
            self.has_failed.notify_one();
        }
    }

    fn keep(&self, phase: Phase, is_stdout: bool, bytes: &[u8]) {
        let kept = &mut *self.kept();
        let place = match phase {
            Phase::Build => &mut kept.compile_output,
            Phase::Run if is_stdout => &mut kept.stdout,
            Phase::Run => &mut kept.stderr,
        };
        let fits = bytes.len().min(MAX_KEPT_BYTES - place.len());
        place.extend(&bytes[..fits]);
        kept.is_cut |= fits < bytes.len();
        kept.is_stdout_cut |= is_stdout && fits < bytes.len();
    }

    pub fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until a write to standard output has failed, and gives its error.
    pub async fn failure(&self) -> io::Error {
        loop {
            self.has_failed.notified().await;
            if let Some(error) = self.kept().failure.take() {
                return error;
            }
        }
    }
}
