//! Compares decimal numbers exactly, in time that is linear in the length of their text.
//!
//! No number is ever written out in full, so `1e999999999` costs no more than `1e9`.

use std::cmp::Ordering;
use std::iter::repeat_n;

use crate::Amount;

/// The difference of two exponents is cut off here, far beyond the length of any text.
const FAR: i64 = 100_000_000_000_000_000;

/// A decimal number as it was written, of any length and with any exponent.
#[derive(Clone, Copy, Debug)]
pub struct Decimal<'a> {
    sign: i64,
    /// The ASCII digits before the point, and those after it.
    digits: [&'a [u8]; 2],
    exponent: Exponent<'a>,
    /// The place of the point, counted from the first digit, before the exponent moves it.
    point: i64,
}

impl<'a> Decimal<'a> {
    /// Reads an optional sign, digits around at most one point, and an optional exponent.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (sign, text) = split_sign(text);
        let (whole, rest) = split_digits(text);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        let exponent = match rest {
            [] => Exponent::ZERO,
            [b'e' | b'E', exponent @ ..] => Exponent::parse(exponent)?,
            _ => return None,
        };
        let number = Self { sign, digits: [whole, fraction], exponent, point: whole.len() as i64 };
        (number.len() > 0).then_some(number)
    }

    /// Whether its value has no fraction, however it is written.
    pub fn is_whole(&self) -> bool {
        let whole_digits = self.exponent.minus(Exponent::ZERO) + self.point;
        (usize::try_from(whole_digits).unwrap_or(0)..self.len()).all(|at| self.digit(at) == 0)
    }

    fn len(&self) -> usize {
        self.digits[0].len() + self.digits[1].len()
    }

    /// The digit at `index` from the left, with the number's sign. Beyond the end it is zero.
    fn digit(&self, index: usize) -> i64 {
        let [whole, fraction] = self.digits;
        let digit = whole.get(index).or_else(|| fraction.get(index - whole.len()));
        digit.map_or(0, |digit| self.sign * i64::from(digit - b'0'))
    }

    fn negated(self) -> Self {
        Self { sign: -self.sign, ..self }
    }

    /// The number of places by which this number's first digit is to the left of the other's.
    fn lead_over(&self, other: &Self) -> i64 {
        self.exponent.minus(other.exponent) + self.point - other.point
    }
}

#[derive(Clone, Copy, Debug)]
struct Exponent<'a> {
    sign: i64,
    digits: &'a [u8],
}

impl<'a> Exponent<'a> {
    const ZERO: Self = Self { sign: 1, digits: &[] };

    fn parse(text: &'a [u8]) -> Option<Self> {
        let (sign, text) = split_sign(text);
        let (digits, rest) = split_digits(text);
        (!digits.is_empty() && rest.is_empty()).then_some(Self { sign, digits })
    }

    /// The difference is exact up to [`FAR`], and stays there because it could only grow.
    fn minus(self, other: Self) -> i64 {
        let width = self.digits.len().max(other.digits.len());
        let columns = self.padded(width).zip(other.padded(width));
        columns.fold(0, |sum, (one, other)| (sum * 10 + one - other).clamp(-FAR, FAR))
    }

    fn padded(self, width: usize) -> impl Iterator<Item = i64> {
        let digits = self.digits.iter().map(move |digit| self.sign * i64::from(digit - b'0'));
        repeat_n(0, width - self.digits.len()).chain(digits)
    }
}

fn split_sign(text: &[u8]) -> (i64, &[u8]) {
    match text {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// Compares the sum of three numbers with zero, by adding their columns from the left.
fn sign_of_sum(mut terms: [Decimal; 3]) -> Ordering {
    terms.sort_by(|one, other| other.lead_over(one).cmp(&0));
    // One empty column between two terms decides the sign just as any number of them would.
    let (mut starts, mut end) = ([0; 3], terms[0].len());
    for next in 1..terms.len() {
        let lead = usize::try_from(terms[next - 1].lead_over(&terms[next])).unwrap_or(usize::MAX);
        starts[next] = lead.saturating_add(starts[next - 1]).min(end + 1);
        end = end.max(starts[next] + terms[next].len());
    }
    let mut sum = 0;
    for column in 0..end {
        let begun = terms.iter().zip(starts).filter(|(_, start)| *start <= column);
        sum = sum * 10 + begun.map(|(term, start)| term.digit(column - start)).sum::<i64>();
        // The remaining digits of each term are worth less than one unit of this column.
        if sum.abs() >= terms.len() as i64 {
            break;
        }
    }
    sum.cmp(&0)
}

/// The distance by which a number may miss the expected one. Meeting either bound is enough.
#[derive(Clone, Debug)]
pub struct Tolerance {
    absolute: Bound,
    relative: Option<Bound>,
}

impl Tolerance {
    /// Each bound stands for its shortest decimal form, so `0.01` is exactly a hundredth.
    /// With neither, numbers must be equal in value.
    pub fn new(absolute: Option<Amount>, relative: Option<Amount>) -> Self {
        Self {
            absolute: Bound::new(absolute.unwrap_or_default()),
            relative: relative.map(Bound::new),
        }
    }

    pub fn covers(&self, found: Decimal, expected: Decimal) -> bool {
        let is_within = |digits: &[u8], exponent, point| {
            let most = Decimal { sign: 1, digits: [digits, &[]], exponent, point };
            sign_of_sum([most, found, expected.negated()]).is_ge()
                && sign_of_sum([most, found.negated(), expected]).is_ge()
        };
        is_within(&self.absolute.digits, Exponent::ZERO, self.absolute.point)
            || self.relative.as_ref().is_some_and(|relative| {
                let point = relative.point + expected.point;
                is_within(&relative.times(expected), expected.exponent, point)
            })
    }
}

#[derive(Clone, Debug)]
struct Bound {
    /// The significand in ASCII, which has at most 17 digits.
    digits: Vec<u8>,
    /// The place of the point, counted from the first digit.
    point: i64,
}

impl Bound {
    fn new(amount: Amount) -> Self {
        let shortest = format!("{:e}", amount.get());
        let (significand, exponent) = shortest.split_once('e').unwrap_or((&shortest, "0"));
        let digits = significand.bytes().filter(u8::is_ascii_digit).collect();
        Self { digits, point: 1 + exponent.parse::<i64>().unwrap_or_default() }
    }

    /// The product of the two significands in ASCII, with as many digits as both have together.
    fn times(&self, number: Decimal) -> Vec<u8> {
        let factor = self.digits.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
        let mut product =
            [&b"0".repeat(self.digits.len()), number.digits[0], number.digits[1]].concat();
        let mut carry = 0;
        for digit in product.iter_mut().rev() {
            carry += factor * u64::from(*digit - b'0');
            *digit = b'0' + (carry % 10) as u8;
            carry /= 10;
        }
        product
    }
}

#[cfg(test)]
mod tests;
