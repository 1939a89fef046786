//! Readers for each kind of value.

use std::collections::BTreeSet;
use std::env;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use gavel_core::{Kilobytes, LanguageId};
use gavel_judge::Level;
use gavel_languages::install::Target;
use gavel_languages::{Catalogue, Language};
use gavel_worker::Secret;
use ipnet::{IpNet, Ipv4Net};
use tracing::level_filters::LevelFilter;

use crate::logging::Format;

/// The error completes "KEY must be ...".
pub(super) type Parsed<T> = Result<T, String>;

const DAY_SECONDS: f64 = 86_400.0;
const MAX_SECONDS: f64 = 7.0 * DAY_SECONDS;
const MAX_DAYS: f64 = 36_500.0;
/// Sizes are stored and sent as 32-bit integers.
const MAX_KILOBYTES: u64 = i32::MAX as u64;

pub(super) fn text(text: &str) -> Parsed<String> {
    Ok(text.to_owned())
}

pub(super) fn boolean(text: &str) -> Parsed<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("true or false".to_owned()),
    }
}

pub(super) fn count(range: RangeInclusive<u32>) -> impl Fn(&str) -> Parsed<u32> {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("a whole number from {} to {}", range.start(), range.end()))
    }
}

pub(super) fn at_least(least: u32) -> impl Fn(&str) -> Parsed<u32> {
    count(least..=i32::MAX.unsigned_abs())
}

pub(super) fn seconds(least: f64) -> impl Fn(&str) -> Parsed<Duration> {
    move |text| {
        let seconds = text.trim().parse().ok().filter(|it| (least..=MAX_SECONDS).contains(it));
        let expected = || format!("a number of seconds from {least} to {MAX_SECONDS}, such as 2.5");
        seconds.map(Duration::from_secs_f64).ok_or_else(expected)
    }
}

pub(super) fn days(text: &str) -> Parsed<Duration> {
    let days = text.trim().parse().ok().filter(|days| *days > 0.0 && *days <= MAX_DAYS);
    let expected =
        || format!("a number of days above 0 and up to {MAX_DAYS}, or empty for no limit");
    days.map(|days: f64| Duration::from_secs_f64(days * DAY_SECONDS)).ok_or_else(expected)
}

pub(super) fn size(least: u64) -> impl Fn(&str) -> Parsed<Kilobytes> {
    move |text| {
        let text = text.trim().to_ascii_uppercase();
        let digits = text.trim_end_matches(char::is_alphabetic);
        let unit = match &text[digits.len()..] {
            "" | "K" | "KB" | "KIB" => Some(1),
            "M" | "MB" | "MIB" => Some(1 << 10),
            "G" | "GB" | "GIB" => Some(1 << 20),
            _ => None,
        };
        let size = unit.and_then(|unit| digits.trim_end().parse::<u64>().ok()?.checked_mul(unit));
        size.filter(|size| (least..=MAX_KILOBYTES).contains(size)).map(Kilobytes).ok_or_else(|| {
            format!(
                "a whole number of kilobytes from {least} to {MAX_KILOBYTES}, or one with MB or GB"
            )
        })
    }
}

/// Splits at white space only, since an API key may hold a comma.
pub(super) fn words(text: &str) -> Parsed<Vec<String>> {
    Ok(text.split_whitespace().map(str::to_owned).collect())
}

/// Splits at white space and commas, and reads each part with `item`.
pub(super) fn list<T>(item: impl Fn(&str) -> Parsed<T>) -> impl Fn(&str) -> Parsed<Vec<T>> {
    move |text| {
        let items = text.split(',').flat_map(str::split_whitespace).map(&item);
        match items.collect::<Parsed<Vec<T>>>() {
            Ok(items) if items.is_empty() => {
                Err("a list with at least one item, or empty".to_owned())
            }
            items => items.map_err(|expected| format!("a list in which each item is {expected}")),
        }
    }
}

pub(super) fn ip_range(text: &str) -> Parsed<IpNet> {
    let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(|it| it.to_canonical().into()));
    range.map_err(|_| "an IP address or a range such as 10.0.0.0/8".to_owned())
}

pub(super) fn ipv4_range(text: &str) -> Parsed<Ipv4Net> {
    match ip_range(text) {
        Ok(IpNet::V4(range)) => Ok(range),
        _ => Err("an IPv4 address or a range such as 10.0.0.0/8".to_owned()),
    }
}

/// A port with no address means that port on loopback.
pub(super) fn listen_address(text: &str) -> Parsed<SocketAddr> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address.map_err(|_| "an IP address and a port, such as 127.0.0.1:2358 or [::]:2358".to_owned())
}

/// Kubernetes sets `REDIS_PORT=tcp://10.0.0.1:6379` in every pod beside a service named `redis`.
pub(super) fn port(text: &str) -> Parsed<u32> {
    let link = text.strip_prefix("tcp://").and_then(|address| address.rsplit_once(':'));
    count(1..=u16::MAX.into())(link.map_or(text, |(_, port)| port))
}

pub(super) fn header_name(text: &str) -> Parsed<String> {
    let name = text.trim();
    let is_valid = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let expected = || "a header name such as X-Auth-Token".to_owned();
    is_valid.then(|| name.to_owned()).ok_or_else(expected)
}

pub(super) fn signing_secret(text: &str) -> Parsed<Secret> {
    let expected = "whsec_ and then Base64; make one with: echo whsec_$(openssl rand -base64 32)";
    text.trim().parse().map_err(|_| expected.to_owned())
}

/// The value `auto` gives `None`, which lets the sandbox choose its level.
pub(super) fn sandbox_level(text: &str) -> Parsed<Option<Level>> {
    match text.trim().to_ascii_lowercase().as_str() {
        "auto" => Ok(None),
        name => Level::from_name(name)
            .map(Some)
            .ok_or_else(|| format!("one of auto, {}", Level::ALL.map(Level::name).join(", "))),
    }
}

pub(super) fn log_format(text: &str) -> Parsed<Format> {
    match text.trim().to_ascii_lowercase().as_str() {
        "text" => Ok(Format::Text),
        "json" => Ok(Format::Json),
        _ => Err("text or json".to_owned()),
    }
}

pub(super) fn log_level(text: &str) -> Parsed<LevelFilter> {
    match text.trim().to_ascii_lowercase().as_str() {
        "error" => Ok(LevelFilter::ERROR),
        "warn" | "warning" => Ok(LevelFilter::WARN),
        "info" => Ok(LevelFilter::INFO),
        "debug" => Ok(LevelFilter::DEBUG),
        _ => Err("one of error, warn, info, debug".to_owned()),
    }
}

pub(super) fn language(text: &str, catalogue: &Catalogue) -> Parsed<LanguageId> {
    let by_id = || catalogue.get(LanguageId(text.parse().ok()?));
    let language = catalogue.by_name(text).or_else(by_id).filter(|language| language.can_run());
    language.map(Language::id).ok_or_else(|| {
        let runnable = catalogue.iter().filter(|language| language.can_run());
        let slugs = BTreeSet::from_iter(runnable.filter_map(Language::slug));
        format!("the name or id of one of {}", Vec::from_iter(slugs).join(", "))
    })
}

/// A language as a request names it, perhaps with a version.
pub(super) fn language_name(text: &str, catalogue: &Catalogue) -> Parsed<String> {
    let name = text.split_once('@').map_or(text, |(name, _)| name);
    let expected = "a name that `gavel languages` lists, such as python-ml or python@3.12";
    catalogue.by_name(name).map(|_| text.to_owned()).ok_or_else(|| expected.to_owned())
}

pub(super) fn toolchain(text: &str, catalogue: &Catalogue) -> Parsed<Vec<Target>> {
    let expected =
        "a name that `gavel languages` lists, such as go, python@3.12, rust+rand or junit";
    Target::parse(catalogue, text).map_err(|_| expected.to_owned())
}

pub(super) fn folder(text: &str) -> Parsed<PathBuf> {
    let folder = match Path::new(text).strip_prefix("~") {
        Ok(within_home) => env::home_dir().map(|home| home.join(within_home)),
        Err(_) => path::absolute(text).ok(),
    };
    folder.ok_or_else(|| "an absolute path".to_owned())
}

pub(super) fn absolute_folder(text: &str) -> Parsed<PathBuf> {
    let path = Path::new(text);
    if path.is_relative() && !path.starts_with("~") {
        return Err("an absolute path, since this command does not trust its folder".to_owned());
    }
    folder(text)
}
