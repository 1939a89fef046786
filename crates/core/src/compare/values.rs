//! The `json` checker, which compares two values and says where they first differ.

use std::cmp::Ordering;

use super::decimal::{Decimal, Tolerance};
use crate::{Amount, Function, Json, JsonRules, Order};

/// Beyond this size every double is whole, and not every whole number is a double.
const EXACT_DOUBLES: f64 = (1_u64 << 53) as f64;
/// Pairing items within a tolerance can take quadratic time, so the steps are counted. Comparing
/// any two values in order takes fewer than this. Items that are unpaired at the end differ.
const MAX_STEPS: usize = 100_000_000;
const STEPS_PER_VALUE: usize = 16;

/// A message such as `at [2][0]: expected 5, found 7`, if the values differ.
/// `function` is what returned the value, unless a program printed it.
pub fn compare_values(
    mut found: Json,
    mut expected: Json,
    rules: &JsonRules,
    function: Option<&Function>,
) -> Option<String> {
    // Within a relative tolerance, 1000000.5 would pass for the integer 1000000.
    let usual = Amount::new(JsonRules::TOLERANCE).ok();
    let usual = usual.filter(|_| function.is_none_or(Function::may_give_doubles));
    let tolerance = |given: Option<Amount>| given.or(usual);
    let mut comparer = Comparer {
        exact: Tolerance::new(None, None),
        near: Tolerance::new(
            tolerance(rules.absolute_tolerance),
            tolerance(rules.relative_tolerance),
        ),
        steps: 0,
    };
    let compared = match (&mut found, &mut expected) {
        // Which call gave which value always counts, so the order applies within each value.
        (Json::List(found), Json::List(expected)) if function.is_some_and(Function::is_class) => {
            found.iter_mut().for_each(|value| sort(value, rules.order));
            expected.iter_mut().for_each(|value| sort(value, rules.order));
            comparer.in_order(found, expected, rules.order)
        }
        (found, expected) => {
            sort(found, rules.order);
            sort(expected, rules.order);
            comparer.compare(found, expected, rules.order)
        }
    };
    let Mismatch { path, kind, found, expected } = compared.err()?;
    let place = path.iter().rev().map(|step| match step {
        Step::Index(index) => format!("[{index}]"),
        Step::Key(key) => format!("[{}]", Json::Text((*key).into()).excerpt()),
    });
    let place =
        if path.is_empty() { String::new() } else { format!("at {}: ", String::from_iter(place)) };
    let shown = |value: Option<&Json>| value.map_or("nothing".to_owned(), Json::excerpt);
    let how = if kind == Kind::Unpaired { "in any order: " } else { "" };
    Some(format!("{place}{how}expected {}, found {}", shown(expected), shown(found)))
}

struct Mismatch<'a> {
    /// The innermost step comes first.
    path: Vec<Step<'a>>,
    kind: Kind,
    found: Option<&'a Json<'a>>,
    expected: Option<&'a Json<'a>>,
}

enum Step<'a> {
    Index(usize),
    Key(&'a str),
}

#[derive(PartialEq)]
enum Kind {
    Differs,
    /// The values are the first items of two unordered arrays that have no partner.
    Unpaired,
}

impl<'a> Mismatch<'a> {
    fn new(kind: Kind, found: Option<&'a Json<'a>>, expected: Option<&'a Json<'a>>) -> Self {
        Self { path: Vec::new(), kind, found, expected }
    }
}

type Compared<'a> = Result<(), Mismatch<'a>>;

struct Comparer {
    exact: Tolerance,
    near: Tolerance,
    steps: usize,
}

impl Comparer {
    fn compare<'a>(&mut self, found: &'a Json, expected: &'a Json, order: Order) -> Compared<'a> {
        self.steps += STEPS_PER_VALUE;
        let is_same = match (found, expected) {
            (Json::List(found), Json::List(expected)) if order != Order::Kept => {
                return self.pair(found, expected, inner(order));
            }
            (Json::List(found), Json::List(expected)) => {
                return self.in_order(found, expected, order);
            }
            (Json::Object(found), Json::Object(expected)) => {
                return (0..found.len().max(expected.len())).try_for_each(|at| {
                    // Both are sorted by key, so the lesser of two keys is missing from the other.
                    let both = [found.get(at), expected.get(at)];
                    let key =
                        both.iter().flatten().map(|(key, _)| &**key).min().unwrap_or_default();
                    self.steps += key.len();
                    let [found, expected] =
                        both.map(|it| it.filter(|(own, _)| own == key).map(|(_, value)| value));
                    self.part(Step::Key(key), found, expected, inner(order))
                });
            }
            (Json::Number(found, _), Json::Number(expected, size)) => {
                self.steps += found.len() + expected.len();
                found == expected || self.are_equal(found, expected, *size)
            }
            (Json::Text(found), Json::Text(expected)) => {
                self.steps += found.len().min(expected.len());
                found == expected
            }
            _ => found == expected,
        };
        if is_same {
            Ok(())
        } else {
            Err(Mismatch::new(Kind::Differs, Some(found), Some(expected)))
        }
    }

    /// Compares two arrays item by item. `order` applies within the items.
    fn in_order<'a>(
        &mut self,
        found: &'a [Json],
        expected: &'a [Json],
        order: Order,
    ) -> Compared<'a> {
        (0..found.len().max(expected.len()))
            .try_for_each(|at| self.part(Step::Index(at), found.get(at), expected.get(at), order))
    }

    fn part<'a>(
        &mut self,
        step: Step<'a>,
        found: Option<&'a Json>,
        expected: Option<&'a Json>,
        order: Order,
    ) -> Compared<'a> {
        let compared = match found.zip(expected) {
            Some((found, expected)) => self.compare(found, expected, order),
            None => Err(Mismatch::new(Kind::Differs, found, expected)),
        };
        compared.map_err(|mut mismatch| {
            mismatch.path.push(step);
            mismatch
        })
    }

    /// Pairs the items of two sorted arrays. Tolerances and different ways to write a number can put
    /// partners in different places, so what is left after one walk is tried pair by pair.
    fn pair<'a>(&mut self, found: &'a [Json], expected: &'a [Json], order: Order) -> Compared<'a> {
        let (mut spare, mut missing) = (Vec::new(), Vec::new());
        let (mut found, mut expected) = (found.iter().peekable(), expected.iter().peekable());
        while let (Some(&one), Some(&other)) = (found.peek(), expected.peek()) {
            if self.steps > MAX_STEPS {
                break;
            } else if self.compare(one, other, order).is_ok() {
                let _ = (found.next(), expected.next());
            } else if rank(one, other).is_lt() {
                spare.extend(found.next());
            } else {
                missing.extend(expected.next());
            }
        }
        spare.extend(found);
        missing.extend(expected);
        self.steps += spare.len() + missing.len();
        let unpaired = missing.into_iter().find(|wanted| {
            let mut is_partner =
                |it| self.steps <= MAX_STEPS && self.compare(it, wanted, order).is_ok();
            spare.iter().position(|it| is_partner(it)).map(|at| spare.swap_remove(at)).is_none()
        });
        match (spare.first().copied(), unpaired) {
            (None, None) => Ok(()),
            (found, expected) => Err(Mismatch::new(Kind::Unpaired, found, expected)),
        }
    }

    fn are_equal(&self, found: &str, expected: &str, size: f64) -> bool {
        // A large double such as 1.5e300 is whole only for lack of digits.
        let is_rounded = size.abs() > EXACT_DOUBLES && expected.contains(['.', 'e', 'E']);
        let [found, expected] = [found, expected].map(|text| Decimal::parse(text.as_bytes()));
        found.zip(expected).is_some_and(|(found, expected)| {
            let is_exact = found.is_whole() && expected.is_whole() && !is_rounded;
            (if is_exact { &self.exact } else { &self.near }).covers(found, expected)
        })
    }
}

fn inner(order: Order) -> Order {
    if order == Order::OuterIgnored { Order::Kept } else { order }
}

/// Sorts the members of every object, and the items of the arrays whose order does not count.
fn sort(value: &mut Json, order: Order) {
    match value {
        Json::List(items) => {
            items.iter_mut().for_each(|item| sort(item, inner(order)));
            if order != Order::Kept {
                items.sort_by(rank);
            }
        }
        Json::Object(members) => {
            members.iter_mut().for_each(|(_, value)| sort(value, inner(order)));
            members.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        }
        _ => {}
    }
}

/// A total order, in which equal values are close together.
fn rank(one: &Json, other: &Json) -> Ordering {
    let kind = |value: &Json| match value {
        Json::Null => 0,
        Json::Bool(flag) => 1 + u8::from(*flag),
        Json::Number(..) => 3,
        Json::Text(_) => 4,
        Json::List(_) => 5,
        Json::Object(_) => 6,
    };
    match (one, other) {
        (Json::Number(one, size), Json::Number(other, other_size)) => {
            // Adding zero makes -0 the same as 0.
            let by_size = (size + 0.0).total_cmp(&(other_size + 0.0));
            if size.abs() < EXACT_DOUBLES { by_size } else { by_size.then_with(|| one.cmp(other)) }
        }
        (Json::Text(one), Json::Text(other)) => one.cmp(other),
        (Json::List(one), Json::List(other)) => {
            let mut items = one.iter().zip(other).map(|(one, other)| rank(one, other));
            items.find(|it| it.is_ne()).unwrap_or(one.len().cmp(&other.len()))
        }
        (Json::Object(one), Json::Object(other)) => {
            let mut members = (one.iter().zip(other))
                .map(|(one, other)| one.0.cmp(&other.0).then_with(|| rank(&one.1, &other.1)));
            members.find(|it| it.is_ne()).unwrap_or(one.len().cmp(&other.len()))
        }
        _ => kind(one).cmp(&kind(other)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn difference(found: &str, expected: &str, order: Order) -> String {
        let [found, expected] = [found, expected].map(|it| Json::parse(it.as_bytes()).unwrap());
        compare_values(found, expected, &JsonRules { order, ..JsonRules::default() }, None)
            .unwrap_or_default()
    }

    #[test]
    fn numbers_are_compared_by_value() {
        for (found, expected, is_equal) in [
            ("2.0", "2", true),
            ("-0", "0", true),
            ("1e3", "1000", true),
            ("1.9999999", "2", true),
            ("0.3333333", "0.33333333333", true),
            ("0.3334", "0.3333", false),
            ("1000000008", "1000000007", false),
            ("1000000008.0", "1000000007.0", false),
            ("9007199254740992.0", "9007199254740993", false),
            ("100000000000000000000000000001", "100000000000000000000000000002", false),
            ("1.0000000000000002e300", "1e300", true),
            ("true", "1", false),
            ("\"1\"", "1", false),
            ("null", "0", false),
        ] {
            let said = difference(found, expected, Order::Kept);
            assert_eq!(said.is_empty(), is_equal, "{found} and {expected}");
        }
    }

    #[test]
    fn a_difference_says_where_it_is() {
        for (found, expected, said) in [
            ("[[1],[],[7]]", "[[1],[],[5]]", "at [2][0]: expected 5, found 7"),
            ("[1]", "[1,[2]]", "at [1]: expected [2], found nothing"),
            (
                r#"{"b":1,"a":[0]}"#,
                r#"{"a":[],"b":1}"#,
                r#"at ["a"][0]: expected nothing, found 0"#,
            ),
            (r#"{"b":1}"#, r#"{"a":2,"b":1}"#, r#"at ["a"]: expected 2, found nothing"#),
            ("null", "[]", "expected [], found null"),
        ] {
            assert_eq!(difference(found, expected, Order::Kept), said);
        }
        let long = difference(&format!("\"{}\"", "é".repeat(999)), "1", Order::Kept);
        assert_eq!(long, format!("expected 1, found \"{}...", "é".repeat(79)));
    }

    #[test]
    fn order_is_ignored_only_where_that_is_asked() {
        let (outer, all) = (Order::OuterIgnored, Order::AllIgnored);
        assert_eq!(difference("[[3],[1,2]]", "[[1,2],[3]]", outer), "");
        let said = difference("[[3],[2,1]]", "[[1,2],[3]]", outer);
        assert_eq!(said, "in any order: expected [1,2], found [2,1]");
        assert_eq!(difference(r#"{"a":[[3],[2,1]]}"#, r#"{"a":[[1,2],[3]]}"#, all), "");
        assert_eq!(difference("[1,1,2]", "[1,2,2]", outer), "in any order: expected 2, found 1");
        assert_eq!(difference("[1,1]", "[1]", outer), "in any order: expected nothing, found 1");
        assert_eq!(difference("[[0.5000001,3],[0.5,4]]", "[[0.5,3],[0.5000001,4]]", outer), "");
    }

    proptest! {
        #[test]
        fn unordered_arrays_are_equal_when_their_sorted_items_are(
            mut found in prop::collection::vec(0..3, 0..5),
            mut expected in prop::collection::vec(0..3, 0..5),
        ) {
            let said = difference(&format!("{found:?}"), &format!("{expected:?}"), Order::OuterIgnored);
            found.sort_unstable();
            expected.sort_unstable();
            prop_assert_eq!(said.is_empty(), found == expected);
        }
    }
}
