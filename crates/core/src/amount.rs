use std::cmp::Ordering;
use std::fmt;
use std::iter::Sum;
use std::ops::Mul;

/// A finite number that is not negative: points, a fraction or a tolerance.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount(f64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be a finite number that is not negative")]
pub struct InvalidAmount;

impl Amount {
    pub const ZERO: Self = Self(0.0);
    pub const ONE: Self = Self(1.0);

    pub fn new(value: f64) -> Result<Self, InvalidAmount> {
        (value.is_finite() && value >= 0.0).then_some(Self(value.abs())).ok_or(InvalidAmount)
    }

    pub const fn get(self) -> f64 {
        self.0
    }

    /// Rounds to nine decimal places, so that three thirds of 100 points are 100.
    pub(crate) fn rounded(self) -> Self {
        Self::new((self.0 * 1e9).round() / 1e9).unwrap_or(self)
    }
}

impl Eq for Amount {}

impl Ord for Amount {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Mul for Amount {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self((self.0 * other.0).min(f64::MAX))
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        Self(amounts.fold(0.0, |sum, amount| sum + amount.0).min(f64::MAX))
    }
}

impl From<Amount> for f64 {
    fn from(amount: Amount) -> Self {
        amount.0
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
