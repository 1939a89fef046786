//! How times, points and output are written in replies.

use std::time::Duration;

use gavel_core::{Amount, GroupResult, MaxScore};
use serde_json::{Value, json};
use time::{OffsetDateTime, UtcOffset};

pub fn timestamp(moment: OffsetDateTime) -> String {
    let moment = moment.to_offset(UtcOffset::UTC);
    let (hour, minute, second, millisecond) = moment.to_hms_milli();
    format!("{}T{hour:02}:{minute:02}:{second:02}.{millisecond:03}Z", moment.date())
}

/// Seconds as a decimal with at least one digit after the point, and no padding.
pub fn seconds(time: Duration) -> String {
    let fraction = format!("{:09}", time.subsec_nanos());
    format!("{}.{:0<1}", time.as_secs(), fraction.trim_end_matches('0'))
}

/// The same, rounded to the nearest millisecond.
pub fn measured(time: Duration) -> String {
    let fraction = Duration::from_millis(((time.subsec_micros() + 500) / 1000).into());
    seconds(Duration::from_secs(time.as_secs()).saturating_add(fraction))
}

/// Seconds as a number, cut to the millisecond.
pub fn float_seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}

/// Whole points are written with no fraction, so that a client may read them as integers.
pub fn points(amount: Amount) -> Value {
    let whole = amount.get() as u64;
    if whole as f64 == amount.get() { whole.into() } else { amount.get().into() }
}

/// A score with no bound has null as its maximum.
pub fn max_points(most: MaxScore) -> Value {
    most.bound().map(points).into()
}

pub fn group(group: &GroupResult) -> Value {
    json!({
        "name": group.name,
        "verdict": group.verdict_name(),
        "score": points(group.score),
        "max_score": max_points(group.max_score),
    })
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_unpadded_decimals() {
        assert_eq!(seconds(Duration::from_secs(20)), "20.0");
        assert_eq!(seconds(Duration::from_secs_f64(1.23456789)), "1.23456789");
        assert_eq!(
            [19_500, 999_600, 499].map(Duration::from_micros).map(measured),
            ["0.02", "1.0", "0.0"]
        );
        let moment = OffsetDateTime::UNIX_EPOCH + Duration::from_millis(3_723_040);
        assert_eq!(timestamp(moment), "1970-01-01T01:02:03.040Z");
    }
}
