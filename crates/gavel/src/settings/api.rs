//! The keys that configure the policy and the APIs.

use std::num::NonZeroU32;

use gavel_api::Config;
use gavel_service::policy::{Capacity, Features, ProblemMaxima};
use gavel_service::{Access, Policy};

use super::parse::{self, at_least, boolean, count, ip_range, list, seconds, size, words};
use super::values::Values;
use super::{Result, limits, piston};

const MAX_BATCH_SIZE: u32 = gavel_store::Batch::MAX_LEN as u32;
const MAINTENANCE_MESSAGE: &str = "Gavel is currently in maintenance.";

pub(super) fn read(values: &mut Values) -> Result<(Policy, Config)> {
    let (mut policy, mut config) = (Policy::default(), Config::default());
    let is_in_maintenance = values.get("MAINTENANCE_MODE", boolean)?.unwrap_or(false);
    let message = values.get("MAINTENANCE_MESSAGE", parse::text)?;
    policy.maintenance = is_in_maintenance.then(|| message.unwrap_or(MAINTENANCE_MESSAGE.into()));
    policy.private_callbacks = values.get("CALLBACKS_ALLOW_PRIVATE", boolean)?;
    access(values, &mut policy.access)?;
    features(values, &mut policy.features)?;
    capacity(values, &mut policy.capacity)?;
    problems(values, &mut policy.problem_maxima)?;
    limits::read(values, &mut policy, &mut config.reported)?;
    http(values, &mut config)?;
    Ok((policy, config))
}

fn access(values: &mut Values, access: &mut Access) -> Result<()> {
    values.set(&mut access.authentication.header, "AUTHN_HEADER", parse::header_name)?;
    values.set(&mut access.authentication.keys, "AUTHN_TOKEN", words)?;
    values.set(&mut access.authorization.header, "AUTHZ_HEADER", parse::header_name)?;
    values.set(&mut access.authorization.keys, "AUTHZ_TOKEN", words)?;
    values.set(&mut access.listen, "LISTEN", list(parse::listen_address))?;
    values.set(&mut access.local_networks_only, "LOCAL_NETWORKS_ONLY", boolean)?;
    values.set(&mut access.allowed_addresses, "ALLOW_IP", list(ip_range))?;
    values.set(&mut access.disallowed_addresses, "DISALLOW_IP", list(ip_range))?;
    values.set(&mut access.trusted_proxies, "TRUSTED_PROXIES", list(ip_range))
}

fn features(values: &mut Values, features: &mut Features) -> Result<()> {
    let switches = [
        (&mut features.wait, "ENABLE_WAIT_RESULT"),
        (&mut features.batches, "ENABLE_BATCHED_SUBMISSIONS"),
        (&mut features.delete, "ENABLE_SUBMISSION_DELETE"),
        (&mut features.callbacks, "ENABLE_CALLBACKS"),
        (&mut features.additional_files, "ENABLE_ADDITIONAL_FILES"),
        (&mut features.arguments, "ENABLE_COMMAND_LINE_ARGUMENTS"),
        (&mut features.compiler_options, "ENABLE_COMPILER_OPTIONS"),
    ];
    for (switch, key) in switches {
        values.set(switch, key, boolean)?;
    }
    let languages = &mut features.compiler_options_languages;
    values.set(languages, "ALLOWED_LANGUAGES_FOR_COMPILER_OPTIONS", list(parse::text))
}

fn capacity(values: &mut Values, capacity: &mut Capacity) -> Result<()> {
    values.set(&mut capacity.queue, "MAX_QUEUE_SIZE", at_least(0))?;
    values.set(&mut capacity.batch, "MAX_SUBMISSION_BATCH_SIZE", count(1..=MAX_BATCH_SIZE))?;
    values.set(&mut capacity.request_size, "MAX_REQUEST_SIZE", size(1))?;
    capacity.memory = values.get("SERVER_MEMORY", size(32 * 1024))?;
    values.set(&mut capacity.wait_time, "MAX_WAIT_TIME", seconds(0.0))?;
    let cap = |text: &str| at_least(1)(text).map(NonZeroU32::new);
    values.set(&mut capacity.unfinished_per_caller, "MAX_UNFINISHED_PER_CALLER", cap)?;
    values.set(
        &mut capacity.requests_per_minute_per_caller,
        "MAX_REQUESTS_PER_MINUTE_PER_CALLER",
        cap,
    )
}

fn problems(values: &mut Values, problems: &mut ProblemMaxima) -> Result<()> {
    values.set(&mut problems.size, "MAX_PROBLEM_SIZE", size(0))?;
    values.set(&mut problems.cpu_time, "MAX_PROBLEM_CPU_TIME_LIMIT", seconds(0.001))?;
    values.set(&mut problems.wall_time, "MAX_PROBLEM_WALL_TIME_LIMIT", seconds(1.0))?;
    values.set(&mut problems.memory, "MAX_PROBLEM_MEMORY_LIMIT", size(2048))?;
    values.set(&mut problems.file_size, "MAX_PROBLEM_MAX_FILE_SIZE", size(0))
}

fn http(values: &mut Values, config: &mut Config) -> Result<()> {
    values.set(&mut config.allowed_origins, "ALLOW_ORIGIN", list(parse::text))?;
    values.set(&mut config.disallowed_origins, "DISALLOW_ORIGIN", list(parse::text))?;
    values.set(&mut config.allowed_hosts, "ALLOW_HOST", list(parse::text))?;
    values.set(&mut config.client_timeout, "CLIENT_TIMEOUT", seconds(1.0))?;
    values.set(&mut config.docs_as_homepage, "USE_DOCS_AS_HOMEPAGE", boolean)?;
    let reported = &mut config.reported;
    values.set(
        &mut reported.submission_cache_duration,
        "SUBMISSION_CACHE_DURATION",
        seconds(0.0),
    )?;
    values.set(&mut reported.callback_tries, "CALLBACKS_MAX_TRIES", at_least(1))?;
    values.set(&mut reported.callback_timeout, "CALLBACKS_TIMEOUT", seconds(0.001))?;
    piston::read(values, &mut config.piston)
}
