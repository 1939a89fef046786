//! Finds the cases that several groups share, so that each of them runs once.

use std::collections::HashMap;

use gavel_core::{Group, Member, Tests};

/// For each case that is also in another group, the index of its first appearance.
///
/// Equal cases in one group are not twins: whoever repeats a case there wants it run again.
pub(super) fn find(tests: &Tests) -> Vec<Option<usize>> {
    let mut groups = Vec::from_iter(tests.cases.iter().map(|case| case.group.as_deref()));
    if let Some(tree) = tests.scoring.tree() {
        name_groups(&tree.root, &mut groups);
    }
    let (mut firsts, mut twins) = (HashMap::new(), vec![None; groups.len()]);
    for (index, case) in tests.cases.iter().enumerate().filter(|(it, _)| groups[*it].is_some()) {
        let key = (&case.input, &case.answer, &case.arguments, &case.files, &case.validator_flags);
        let first = *firsts.entry(key).or_insert(index);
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
