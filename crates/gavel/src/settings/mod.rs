//! Settings: Judge0's `judge0.conf` keys and Gavel's own, mapped onto each crate's configuration.
//!
//! A flag beats the environment, which beats the file, which beats the default. No message here
//! ever quotes a value, so none can show a secret.

mod api;
mod file;
mod limits;
mod parse;
mod piston;
mod services;
#[cfg(test)]
mod tests;
mod values;

use std::env::{self, VarError};
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gavel_api::config::ReportedSettings;
use gavel_judge::{NetworkPolicy, SandboxConfig};
use gavel_languages::Catalogue;
use gavel_service::Policy;

use self::services::Services;
use self::values::Values;
use crate::logging;

const DEFAULT_FILE: &str = "judge0.conf";
const HEAD_START_IDLE_TIME: Duration = Duration::from_secs(30);
const MAX_SLOTS: u32 = 1024;
/// A run on default limits fits in this many kilobytes.
const LEAST_WORKER_MEMORY: u64 = 128 * 1024;

/// Judge0's keys for parts that Gavel does not have.
const IGNORED_KEYS: [&str; 9] = [
    "DISABLE_IMPLICIT_BASE64_ENCODING",
    "INTERVAL",
    "JUDGE0_TELEMETRY_ENABLE",
    "RAILS_ENV",
    "RAILS_MAX_THREADS",
    "RAILS_SERVER_PROCESSES",
    "RESQUE_NAMESPACE",
    "RESTART_MAX_TRIES",
    "SECRET_KEY_BASE",
];

/// The configuration of every crate. This type holds secrets, so it is not `Debug`.
pub struct Settings {
    pub policy: Policy,
    pub api: gavel_api::Config,
    /// `gavel serve` runs no worker if the judge has no slots.
    pub judge: gavel_judge::Config,
    pub worker: gavel_worker::Config,
    /// The built-in languages and those that the operator added.
    pub catalogue: Catalogue,
    /// The real path of the settings file that was read.
    pub file: Option<PathBuf>,
    pub data_dir: PathBuf,
    /// The URL of PostgreSQL. Without one, the store is an SQLite file.
    pub database_url: Option<String>,
    /// The URL of Redis. Without one, the queue is in this process.
    pub redis_url: Option<String>,
    /// The address that serves probes and metrics apart from the API.
    pub metrics_listen: Option<SocketAddr>,
    pub(crate) log: logging::Config,
    /// Messages about likely mistakes that do not stop start-up.
    pub warnings: Vec<String>,
}

/// Whether a command may take settings from the folder that it is started in.
///
/// Settings can name commands that run outside the sandbox, through `LANGUAGES_DIR` or `DATA_DIR`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WorkingFolder {
    /// The folder is the operator's own.
    #[default]
    Trusted,
    /// The folder may have come from a stranger, together with the code to run.
    Untrusted,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(String);

type Result<T> = std::result::Result<T, SettingsError>;

impl Settings {
    /// Reads `flags`, the environment and `file`, or else a trusted folder's `judge0.conf`.
    pub fn load(
        file: Option<&Path>,
        flags: &[(String, String)],
        working_folder: WorkingFolder,
    ) -> Result<Self> {
        let default = Some(Path::new(DEFAULT_FILE)).filter(|file| {
            working_folder == WorkingFolder::Trusted && file.symlink_metadata().is_ok()
        });
        let file = file.or(default);
        let mut values = Values::new(working_folder);
        if let Some(path) = file {
            values.add_file(path, &file::read(path)?)?;
        }
        values.add_environment(env::vars_os());
        values.add_flags(flags);
        // The PostgreSQL driver reads this variable itself, and would drop such a value in silence.
        if let Err(VarError::NotUnicode(_)) = env::var("PGPASSWORD") {
            return Err(SettingsError("PGPASSWORD (in the environment) must be UTF-8".to_owned()));
        }
        Self::from_values(&mut values, file)
    }

    fn from_values(values: &mut Values, file: Option<&Path>) -> Result<Self> {
        let (mut policy, mut api) = api::read(values)?;
        let Services { database_url, redis_url, addresses } = services::read(values)?;
        let data_dir = values.folder("DATA_DIR")?.unwrap_or_else(default_data_dir);
        api.upload_dir = data_dir.join("uploads");
        let allowed = values.get("NETWORK_ALLOW_RANGES", parse::list(parse::ipv4_range))?;
        let network = NetworkPolicy { allowed: allowed.unwrap_or_default(), services: addresses };
        let file = file.and_then(|file| file.canonicalize().ok());
        let idle_time = values.get("HEAD_START_IDLE_TIME", parse::seconds(1.0))?;
        let has_head_starts = values.get("ENABLE_HEAD_STARTS", parse::boolean)?.unwrap_or(true);
        let sandbox = SandboxConfig {
            head_starts: has_head_starts.then(|| idle_time.unwrap_or(HEAD_START_IDLE_TIME)),
            level: values.get("SANDBOX", parse::sandbox_level)?.flatten(),
            secrets: file.iter().cloned().chain([data_dir.clone()]).collect(),
            network: policy.features.network.then_some(network),
            ..SandboxConfig::default()
        };
        let mut judge =
            gavel_judge::Config { data_dir: Some(data_dir.clone()), sandbox, ..Default::default() };
        if let Some(slots) = values.get("COUNT", parse::count(0..=MAX_SLOTS))? {
            judge.slots = slots as usize;
        }
        values.set(&mut judge.memory, "WORKER_MEMORY", parse::size(LEAST_WORKER_MEMORY))?;
        let catalogue = catalogue(values, &data_dir)?;
        let languages = parse::list(|text| parse::language(text, &catalogue));
        values.set(&mut judge.languages, "WORKER_LANGUAGES", languages)?;
        let python = |text: &str| parse::language_name(text, &catalogue);
        values.set(&mut api.run_code_python, "RUN_CODE_PYTHON", python)?;
        judge.catalogue = Some(catalogue.clone());
        judge.warm_up = values.get("WARM_UP", parse::boolean)?.unwrap_or(true);
        values.set(&mut judge.build_cache, "BUILD_CACHE_SIZE", parse::size(0))?;
        judge.installed_in = Some(data_dir.clone());
        let mut worker = worker(values, judge.slots, &data_dir, &api.reported)?;
        let toolchains = parse::list(|text| parse::toolchain(text, &catalogue));
        values.set(&mut worker.install, "INSTALL_LANGUAGES", move |it| {
            Ok(toolchains(it)?.concat())
        })?;
        values.set(&mut worker.install_on_first_use, "INSTALL_ON_FIRST_USE", parse::boolean)?;
        policy.install_on_first_use = worker.install_on_first_use;
        let metrics_listen = values.get("METRICS_LISTEN", parse::listen_address)?;
        let mut log = logging::Config::default();
        values.set(&mut log.format, "LOG_FORMAT", parse::log_format)?;
        values.set(&mut log.level, "LOG_LEVEL", parse::log_level)?;
        IGNORED_KEYS.into_iter().for_each(|key| values.accept(key));
        Ok(Self {
            policy,
            api,
            judge,
            worker,
            catalogue,
            file,
            data_dir,
            database_url,
            redis_url,
            metrics_listen,
            log,
            warnings: values.warnings(),
        })
    }
}

/// The default folder need not exist, but one that was named must.
fn catalogue(values: &mut Values, data_dir: &Path) -> Result<Catalogue> {
    let catalogue = match values.folder("LANGUAGES_DIR")? {
        Some(folder) => Catalogue::with_folder(&folder),
        None => Catalogue::with_optional_folder(&data_dir.join("languages")),
    };
    catalogue.map_err(|error| SettingsError(error.to_string()))
}

/// Reads the worker's settings. `reported` has the callback settings that the API also shows.
fn worker(
    values: &mut Values,
    slots: usize,
    data_dir: &Path,
    reported: &ReportedSettings,
) -> Result<gavel_worker::Config> {
    let cache_dir = data_dir.join("problem-cache");
    let mut worker = gavel_worker::Config::new(slots, cache_dir, gavel_api::callback_body);
    // This is not a setting. It lets tests wait out a lease, and all that is timed by it, quickly.
    if let Some(lease) = env::var("GAVEL_TEST_LEASE_MS").ok().and_then(|it| it.parse().ok()) {
        worker.lease = Duration::from_millis(u64::clamp(lease, 100, 60_000));
    }
    values.set(&mut worker.cache_size, "PROBLEM_CACHE_SIZE", parse::size(0))?;
    if let Some(most) = values.get("MAX_LIVE_RUNS", parse::count(0..=2 * MAX_SLOTS))? {
        worker.live_runs = most as usize;
    }
    worker.retention = values.get("RETENTION_DAYS", parse::days)?;
    worker.callbacks.max_tries = reported.callback_tries;
    worker.callbacks.timeout = reported.callback_timeout;
    worker.callbacks.secret = values.get("CALLBACKS_SECRET", parse::signing_secret)?;
    Ok(worker)
}

fn default_data_dir() -> PathBuf {
    let absolute = |path: OsString| Some(PathBuf::from(path)).filter(|path| path.is_absolute());
    let in_home = || Some(env::home_dir()?.join(".local/share"));
    let parent = env::var_os("XDG_DATA_HOME").and_then(absolute).or_else(in_home);
    parent.unwrap_or_else(|| "/var/lib".into()).join("gavel")
}
