//! Finds the cases that several groups share, so that each of them runs once.

use std::collections::HashMap;

use gavel_core::{Group, Member, Scoring, Tests};

/// For each case that is also in another group, the index of its first appearance.
///
/// Equal cases in one group are not twins: whoever repeats a case there wants it run again.
pub(super) fn find(tests: &Tests) -> Vec<Option<usize>> {
    // Groups have this scoring only in problems that were stored when every case ran.
    if tests.scoring == Scoring::default() {
        return vec![None; tests.cases.len()];
    }
    // In a shared process, a hidden case's output may tell of the hidden cases before it.
    let shares_process = tests.function.as_ref().is_some_and(|it| it.share_process);
    let mut groups = Vec::from_iter(tests.cases.iter().map(|case| case.group.as_deref()));
    if let Some(tree) = tests.scoring.tree() {
        name_groups(&tree.root, &mut groups);
    }
    let (mut firsts, mut twins) = (HashMap::new(), vec![None; groups.len()]);
    for (index, case) in tests.cases.iter().enumerate().filter(|(it, _)| groups[*it].is_some()) {
        let key = (&case.input, &case.answer, &case.arguments, &case.files, &case.validator_flags);
        let first = *firsts.entry((key, shares_process && case.hidden)).or_insert(index);
        if groups[first] != groups[index] && tests.cases[first].token_rules == case.token_rules {
            (twins[first], twins[index]) = (Some(first), Some(first));
        }
    }
    twins
}

fn name_groups<'a>(group: &'a Group, names: &mut [Option<&'a str>]) {
    for member in group.members() {
        match member {
            Member::Group(inner) => name_groups(inner, names),
            Member::Case(index) => {
                if let Some(name) = names.get_mut(index) {
                    *name = Some(&group.name);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use gavel_core::{Function, FunctionKind, Signature, TestCase};

    use super::*;

    fn hidden_and_visible() -> Tests {
        let case = |(group, hidden): (&str, bool)| TestCase {
            group: Some(group.to_owned()),
            hidden,
            ..TestCase::new("1", "2")
        };
        Tests { cases: [("a", true), ("b", false)].map(case).into(), ..Tests::default() }
    }

    #[test]
    fn a_problem_whose_groups_do_not_stop_has_no_twins() {
        let mut tests = hidden_and_visible();
        assert_eq!(find(&tests), [None, None]);
        tests.stop_failed_groups();
        assert_eq!(find(&tests), [Some(0), Some(0)]);
    }

    #[test]
    fn a_hidden_case_in_a_shared_process_has_no_visible_twin() {
        let mut tests = hidden_and_visible();
        tests.stop_failed_groups();
        for (share_process, twin) in [(false, Some(0)), (true, None)] {
            let signature = Signature { name: "f".to_owned(), parameters: None, returns: None };
            tests.function =
                Some(Function { signature, kind: FunctionKind::Returning, share_process });
            assert_eq!(find(&tests), [twin, twin]);
        }
    }
}
