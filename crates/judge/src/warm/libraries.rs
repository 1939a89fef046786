//! Compiles a language's libraries once for each toolchain.
//!
//! Packages' build scripts and macros run here, so this is a warm-up: it has a sandbox, and no
//! network. Being keyed by the toolchain, it is also done again when the host's is upgraded.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::WarmUps;
use super::cache::CacheKey;
use super::task::Task;
use crate::libraries::LibraryState;
use crate::tools::Tools;
use crate::{Cancel, Fault};

/// A failure is believed for this long, so that not every request waits for the same one.
const FAILURE_LIFE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Failures(Mutex<HashMap<CacheKey, (Instant, String)>>);

impl Failures {
    fn recall(&self, name: &CacheKey) -> Option<String> {
        let mut failures = self.0.lock();
        failures.retain(|_, (at, _)| at.elapsed() < FAILURE_LIFE);
        failures.get(name).map(|(_, cause)| cause.clone())
    }
}

impl WarmUps {
    /// Gives the libraries of `tools` their compiled form, which is waited for if it is not there.
    pub(crate) fn build_libraries(&self, tools: &mut Tools, cancel: &Cancel) -> Result<(), Fault> {
        let Some(task) = self.libraries_task(tools) else { return Ok(()) };
        let state = self.compile_libraries(&task, cancel)?;
        tools.libraries.iter_mut().for_each(|libraries| libraries.state = state.clone());
        Ok(())
    }

    pub(super) fn libraries_task<'a>(&self, tools: &'a Tools<'a>) -> Option<Task<'a>> {
        Task::of_libraries(tools, || self.cache().ok().map(|cache| cache.root()))
    }

    fn compile_libraries(&self, task: &Task, cancel: &Cancel) -> Result<LibraryState, Fault> {
        let compile = || {
            if let Some(cause) = self.failures.recall(&task.name) {
                return Err(Fault::WarmUp(cause));
            }
            let made = task.run(&mut self.sandbox.slot()?, cancel);
            if let Err(Fault::WarmUp(cause)) = &made {
                let (language, version) =
                    (task.tools.language.slug(), &task.tools.toolchain.version);
                tracing::error!(language, version, "its libraries do not compile: {cause}");
                self.failures.0.lock().insert(task.name.clone(), (Instant::now(), cause.clone()));
            }
            made
        };
        match self.cache()?.fill(&task.name, true, cancel, compile) {
            Ok(found) => Ok(found.folder().map_or(LibraryState::Fetched, LibraryState::Built)),
            Err(Fault::WarmUp(cause)) => Ok(LibraryState::Broken(cause)),
            Err(fault) => Err(fault),
        }
    }
}
