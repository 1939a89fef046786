//! Warm-ups: precompiled headers, class archives and the like, made once for each toolchain.
//!
//! No submission can shape one. It is made in a sandbox from its language's own files, and shown
//! read-only. Compiler options are the only other input, and serve only those who send the same.

mod cache;
mod libraries;
mod queue;
mod task;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread;

use gavel_core::BuildOptions;
use gavel_languages::Runner;
use gavel_metrics::Cache;
use gavel_sandbox::Sandbox;

use self::cache::{Lookup, WarmUpCache};
use self::libraries::Failures;
use self::queue::WarmUpQueue;
use self::task::{Subject, Task};
use crate::tools::Tools;
use crate::{Cancel, Fault};

pub(crate) struct WarmUps {
    sandbox: Sandbox,
    data_dir: Option<PathBuf>,
    /// Whether warm-ups that are not `required` are made at all.
    in_background: bool,
    cache: OnceLock<WarmUpCache>,
    queue: WarmUpQueue,
    failures: Failures,
    stop: Cancel,
}

impl WarmUps {
    pub(crate) fn new(
        sandbox: &Sandbox,
        data_dir: Option<&Path>,
        in_background: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            sandbox: sandbox.clone(),
            data_dir: data_dir.map(Path::to_owned),
            in_background,
            cache: OnceLock::new(),
            queue: WarmUpQueue::default(),
            failures: Failures::default(),
            stop: Cancel::new(),
        })
    }

    /// Gives `tools` the warm-up that suits `options`, if it is there or must be waited for.
    pub(crate) fn attach(
        self: &Arc<Self>,
        tools: &mut Tools,
        options: &BuildOptions,
        cancel: &Cancel,
    ) -> Result<(), Fault> {
        for companion in &mut tools.companions {
            // Scripts write their own commands, so only the environment can reach them.
            let task = Task::new(companion, &[]).filter(|task| !task.warm.env.is_empty());
            companion.warm = task.and_then(|task| self.cache().ok()?.find(&task.name).folder());
        }
        let words = tools.recipe.warm.as_ref().map(|_| compiler_options(tools, options));
        let Some(task) = words.and_then(|words| Task::new(tools, &words)) else { return Ok(()) };
        let found = self.cache()?.find(&task.name);
        gavel_metrics::cache_lookup(Cache::WarmUps, found != Lookup::Missing);
        tools.warm = match found {
            Lookup::Missing if task.warm.required => self.make(&task, cancel)?.folder(),
            Lookup::Missing => {
                // Options that come only once are not worth the work.
                if task.options.is_empty() || self.queue.has_seen(&task.name) {
                    self.enqueue(&task);
                }
                None
            }
            found => found.folder(),
        };
        Ok(())
    }

    /// Gives `tools` their language's harness, which is waited for if it is not warmed up yet.
    pub(crate) fn attach_harness(&self, tools: &mut Tools, cancel: &Cancel) -> Result<(), Fault> {
        let harness = tools.language.harness().map_err(Fault::InvalidRequest)?;
        let folder = Task::of_harness(tools).map(|task| self.make(&task, cancel)).transpose()?;
        let gone = || Fault::WarmUp("the harness's folder is gone".to_owned());
        tools.harness = Some((harness, folder.and_then(Lookup::folder).ok_or_else(gone)?));
        Ok(())
    }

    /// Gives `tools` the runner of their framework, which is waited for in the same way.
    pub(crate) fn attach_runner<'a>(
        &self,
        tools: &mut Tools<'a>,
        framework: &str,
        runner: &'a Runner,
        cancel: &Cancel,
    ) -> Result<(), Fault> {
        if let Some(task) = Task::new(tools, &[]).filter(|_| runner.needs_warm_up) {
            tools.warm = self.make(&task, cancel)?.folder();
        }
        let folder = self.make(&Task::of_runner(tools, framework, runner), cancel)?.folder();
        let gone = || Fault::WarmUp("the runner's folder is gone".to_owned());
        tools.runner = Some((runner, folder.ok_or_else(gone)?));
        Ok(())
    }

    /// Queues the plain warm-up of `tools`, which is the one for builds with no options, and those of
    /// their harness and their libraries.
    pub(crate) fn make_later(self: &Arc<Self>, tools: &Tools) {
        let tasks = [Task::new(tools, &[]), Task::of_harness(tools), self.libraries_task(tools)];
        tasks.iter().flatten().for_each(|task| self.enqueue(task));
    }

    /// Makes the same warm-ups now, for a toolchain that is being installed.
    pub(crate) fn make_now(&self, tools: &Tools, cancel: &Cancel) -> Result<(), Fault> {
        let tasks = [Task::new(tools, &[]), Task::of_harness(tools)];
        let mut tasks = tasks.iter().flatten().filter(|_| self.in_background);
        tasks.try_for_each(|task| self.make(task, cancel).map(drop))
    }

    /// Warm-ups for callers' options do not count, or any caller could make a worker unready.
    pub(crate) fn are_done(&self) -> bool {
        !self.queue.has_plain_work()
    }

    /// Calls `listener` whenever [`Self::are_done`] may have become true.
    pub(crate) fn listen(&self, listener: Box<dyn Fn() + Send + Sync>) {
        self.queue.listen(listener);
    }

    /// Ends the background work, and waits for that.
    pub(crate) fn stop(&self) {
        self.stop.cancel();
        self.queue.wait_until_idle();
    }

    fn enqueue(self: &Arc<Self>, task: &Task) {
        if !self.in_background || self.stop.is_cancelled() || !self.queue.push(task) {
            return;
        }
        let this = Arc::clone(self);
        let work = move || this.work();
        if let Err(error) = thread::Builder::new().name("warm-ups".to_owned()).spawn(work) {
            tracing::warn!("cannot start the warm-ups: {error}");
            while self.queue.next().is_some() {}
        }
    }

    fn work(&self) {
        while let Some(pending) = self.queue.next() {
            let made = Tools::new(&pending.language, pending.toolchain.clone()).and_then(|tools| {
                let task = match pending.subject {
                    Subject::Toolchain => Task::new(&tools, &pending.options),
                    Subject::Harness => Task::of_harness(&tools),
                    Subject::Libraries => {
                        let mut tools = Tools { libraries: pending.libraries.clone(), ..tools };
                        return self.build_libraries(&mut tools, &self.stop).map(|()| None);
                    }
                };
                task.map(|task| self.make(&task, &self.stop)).transpose()
            });
            match made {
                Err(fault) if !fault.is_cancelled() => {
                    let language = pending.language.slug();
                    tracing::warn!(language, "builds will be slower: {fault}");
                    self.queue.give_up(pending);
                }
                _ => {}
            }
        }
    }

    fn make(&self, task: &Task, cancel: &Cancel) -> Result<Lookup, Fault> {
        let is_plain = task.options.is_empty();
        self.cache()?
            .fill(&task.name, is_plain, cancel, || task.run(&mut self.sandbox.slot()?, cancel))
    }

    fn cache(&self) -> Result<&WarmUpCache, Fault> {
        if let Some(cache) = self.cache.get() {
            return Ok(cache);
        }
        let cache = WarmUpCache::open(self.data_dir.as_deref(), &self.sandbox)?;
        Ok(self.cache.get_or_init(|| cache))
    }
}

/// The options as the compiler will get them, except that file patterns are not expanded. No
/// `only_with` should match such a pattern.
fn compiler_options(tools: &Tools, options: &BuildOptions) -> Vec<String> {
    let words = options.arguments.iter().map(|argument| argument.text.clone()).collect();
    tools.recipe.build_options(options, tools.toolchain.version.as_deref(), words)
}
