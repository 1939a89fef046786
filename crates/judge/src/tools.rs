//! A language together with its toolchain, and the environment that its commands get.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use gavel_core::Limits;
use gavel_languages::registry::Held;
use gavel_languages::{
    Build, FoundFramework, Harness, HarnessStep, Language, Recipe, Runner, Template, Toolchain,
    Variables, Warm,
};
use gavel_sandbox::Slot;

use crate::Fault;
use crate::libraries::Libraries;

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Judge0's locale where the host has it. Naming a missing one would leave programs in ASCII.
static LOCALE: LazyLock<&str> = LazyLock::new(|| {
    let listed = Command::new("/usr/bin/locale").arg("-a").env_clear().output();
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    let has_english = listed.split(u8::is_ascii_whitespace).any(|name| name == b"en_US.utf8");
    if has_english { "en_US.UTF-8" } else { "C.UTF-8" }
});

#[derive(Clone)]
pub(crate) struct Tools<'a> {
    pub language: &'a Language,
    pub recipe: &'a Recipe,
    pub toolchain: Toolchain,
    /// The other languages, which a multi-file program's scripts may call.
    pub companions: Vec<Tools<'a>>,
    /// The folder that its warm-up left, if that is ready and suits the request.
    pub warm: Option<PathBuf>,
    /// The harness, if the program is a function, and the folder that its warm-up left.
    pub harness: Option<(&'a Harness, PathBuf)>,
    /// The libraries that the operator installed for the language.
    pub libraries: Option<Libraries>,
    /// The test framework, if the program is judged by a suite.
    pub framework: Option<Held<FoundFramework>>,
    /// That framework's runner, and the folder that its warm-up left.
    pub runner: Option<(&'a Runner, PathBuf)>,
    /// This lock keeps the toolchain from being deleted while it is in use.
    pub _hold: Option<Arc<File>>,
}

/// The hash covers all that decides the result of a build. A warm-up changes only its speed.
impl Hash for Tools<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.language.revision(), &self.toolchain, &self.companions).hash(state);
        self.harness.as_ref().map(|(harness, _)| harness.revision).hash(state);
        (&self.libraries, self.ecosystem().map(|it| it.revision)).hash(state);
        self.framework.hash(state);
        self.runner.as_ref().map(|(runner, _)| runner.revision).hash(state);
    }
}

impl<'a> Tools<'a> {
    pub(crate) fn new(language: &'a Language, toolchain: Toolchain) -> Result<Self, Fault> {
        let recipe = language.recipe().ok_or_else(|| Fault::not_installed(language, None))?;
        let gone = |_| Fault::not_installed(language, toolchain.version.as_deref());
        let _hold = toolchain.hold().map_err(gone)?.map(Arc::new);
        let companions = Vec::new();
        Ok(Self {
            language,
            recipe,
            toolchain,
            companions,
            warm: None,
            harness: None,
            libraries: None,
            framework: None,
            runner: None,
            _hold,
        })
    }

    /// How a program is built, unless it needs no build.
    pub(crate) fn build(&self) -> Option<&'a Build> {
        let is_needed = self.runner.as_ref().is_none_or(|(runner, _)| runner.build.is_some());
        self.recipe.build.as_ref().filter(|_| is_needed)
    }

    /// What a harness or a runner changes in the language's build.
    pub(crate) fn build_changes(&self) -> Option<&'a HarnessStep> {
        let of_runner = self.runner.as_ref().and_then(|(runner, _)| runner.build.as_ref());
        self.harness.as_ref().map(|(harness, _)| &harness.build).or(of_runner)
    }

    /// What a harness or a runner changes in the language's run.
    pub(crate) fn run_changes(&self) -> Option<&'a HarnessStep> {
        let of_runner = self.runner.as_ref().map(|(runner, _)| &runner.run);
        self.harness.as_ref().map(|(harness, _)| &harness.run).or(of_runner)
    }

    /// The variables that a command may use, apart from the program's own names and arguments.
    pub(crate) fn variables(&self, slot: &Slot, limits: &Limits) -> Variables {
        let mut variables = Variables::default();
        variables.set("program", self.toolchain.program.to_string_lossy());
        variables.set("bin", self.toolchain.bin().to_string_lossy());
        variables.set("prefix", self.toolchain.home().to_string_lossy());
        variables.set("box", slot.box_dir().to_string_lossy());
        variables.set("tmp", slot.tmp_dir().to_string_lossy());
        self.recipe.set_sizes(&mut variables, limits);
        if let Some((_, folder)) = &self.harness {
            variables.set("harness", folder.to_string_lossy());
        }
        if let Some((_, folder)) = &self.runner {
            variables.set("runner", folder.to_string_lossy());
        }
        self.set_library_variables(&mut variables);
        if let Some(framework) = &self.framework {
            variables.set("framework", framework.value.search_path());
        }
        if let Some((folder, warm)) = self.warmed() {
            variables.set("warm", folder.to_string_lossy());
            variables.set_words("when_warm", variables.command(&warm.words));
        }
        variables
    }

    pub(crate) fn environment(&self, slot: &Slot, limits: &Limits) -> Vec<(OsString, OsString)> {
        let tmp = slot.tmp_dir().to_string_lossy().into_owned();
        let mut environment = BTreeMap::from([
            ("HOME", tmp.clone()),
            ("LANG", LOCALE.to_string()),
            ("LANGUAGE", "en_US:en".to_owned()),
            ("LC_ALL", LOCALE.to_string()),
            ("LIBC_FATAL_STDERR_", "1".to_owned()),
            ("PATH", self.path()),
        ]);
        if tmp != "/tmp" {
            environment.insert("TMPDIR", tmp);
        }
        for tools in self.all() {
            let variables = tools.variables(slot, limits);
            let of_warm_up = tools.warmed().into_iter().flat_map(|(_, warm)| &warm.env);
            let of_harness = tools.harness.iter().flat_map(|(harness, _)| &harness.env);
            let of_libraries = tools.ecosystem().into_iter().flat_map(|it| &it.env);
            let own =
                tools.recipe.env.iter().chain(of_warm_up).chain(of_libraries).chain(of_harness);
            environment.extend(own.map(|(name, value)| (name.as_str(), variables.text(value))));
        }
        environment.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// What the sandbox must show to `command`, beyond the system's folders.
    pub(crate) fn folders(&self, command: &[Template]) -> Vec<PathBuf> {
        let warm = self.all().filter(|tools| tools.recipe.uses_warm_up(command));
        let mut folders: Vec<_> = (self.all().flat_map(|tools| &tools.toolchain.folders))
            .chain(warm.filter_map(|tools| tools.warm.as_ref()))
            .chain(self.harness.iter().map(|(_, folder)| folder))
            .chain(self.runner.iter().map(|(_, folder)| folder))
            .chain(self.libraries.iter().flat_map(Libraries::folders))
            .chain(self.framework.iter().flat_map(|it| &it.value.set).map(|set| &set.folder))
            .cloned()
            .collect();
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        folders
    }

    /// A prefix holds many programs besides its language's, so a companion's comes after the
    /// system's folders: installing one language must not change what scripts get for another.
    pub(crate) fn path(&self) -> String {
        let (first, last): (Vec<_>, Vec<_>) = (self.all().map(|tools| &tools.toolchain))
            .partition(|it| it.prefix.is_none() || **it == self.toolchain);
        let bins = |toolchains: Vec<&Toolchain>| {
            let of = |it: &Toolchain| {
                [Some(it.bin().to_owned()), it.prefix.as_ref().map(|it| it.join("bin"))]
            };
            let bins = toolchains.into_iter().flat_map(of).flatten();
            let mut bins: Vec<_> = bins.map(|bin| bin.to_string_lossy().into_owned()).collect();
            bins.retain(|bin| !SYSTEM_PATH.split(':').any(|system| system == bin));
            bins.dedup();
            bins
        };
        [bins(first), vec![SYSTEM_PATH.to_owned()], bins(last)].concat().join(":")
    }

    /// The threads that the runtime takes for itself. A script may start any of the companions.
    pub(crate) fn extra_threads(&self) -> u32 {
        self.all().map(|tools| tools.recipe.run.extra_threads).max().unwrap_or(0)
    }

    fn warmed(&self) -> Option<(&PathBuf, &'a Warm)> {
        self.warm.as_ref().zip(self.recipe.warm.as_ref())
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Self> {
        self.companions.iter().chain([self])
    }
}
