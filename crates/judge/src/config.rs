use std::path::PathBuf;

use gavel_core::{Kilobytes, LanguageId};
use gavel_languages::Catalogue;

use crate::{SandboxConfig, memory};

#[derive(Clone, Debug)]
pub struct Config {
    /// How many programs run at once. Further requests wait, and take turns a run at a time.
    pub slots: usize,
    /// The memory that runs share. A run starts only when its limit fits beside the others'.
    pub memory: Kilobytes,
    /// Where warm-ups and findings about toolchains are kept between starts.
    pub data_dir: Option<PathBuf>,
    /// The data folder that holds installed toolchains. It is only read, unless one is installed.
    pub installed_in: Option<PathBuf>,
    /// The only languages to look for, or all if empty.
    pub languages: Vec<LanguageId>,
    /// The catalogue of languages. The default is the built-in one.
    pub catalogue: Option<Catalogue>,
    pub sandbox: SandboxConfig,
    /// Whether to make warm-ups, such as precompiled headers, in the background. That pays only in
    /// a process that lives long. Those already in `data_dir` are used either way.
    pub warm_up: bool,
    /// The memory for submissions' builds, so that the same one is not made again.
    pub build_cache: Kilobytes,
}

impl Default for Config {
    /// The default has a slot for each core that this process may use, and most of its memory.
    fn default() -> Self {
        let slots = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            slots,
            memory: memory::for_runs(),
            data_dir: None,
            installed_in: None,
            languages: Vec::new(),
            catalogue: None,
            sandbox: SandboxConfig::default(),
            warm_up: false,
            build_cache: Kilobytes(128 * 1024),
        }
    }
}

impl Config {
    /// A head start holds up to 60 MB, so one for each gigabyte fits in what runs leave the worker.
    pub(crate) fn sandbox_within_memory(&self) -> SandboxConfig {
        let most_head_starts = (self.memory.bytes() >> 30).max(8) as usize;
        SandboxConfig { most_head_starts, ..self.sandbox.clone() }
    }

    /// This configuration without the work that pays only in a process that lives long.
    #[must_use]
    pub fn for_one_use(&self) -> Self {
        let sandbox = SandboxConfig { head_starts: None, ..self.sandbox.clone() };
        Self { warm_up: false, sandbox, ..self.clone() }
    }
}
