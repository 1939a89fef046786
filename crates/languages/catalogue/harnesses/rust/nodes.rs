//! Linked lists and trees. Their types are made in the solution's own crate, so that it can
//! implement traits for them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::{give_up, Decode, Output, Value};

const MAX_VALUES: usize = 1_000_000;

/// Defines a type that the solution uses and has not defined.
#[macro_export]
macro_rules! define {
    (Solution) => {
        pub struct Solution;
    };
    (ListNode) => {
        #[derive(PartialEq, Eq, Clone, Debug)]
        pub struct ListNode {
            pub val: i32,
            pub next: Option<Box<ListNode>>,
        }

        impl ListNode {
            pub fn new(val: i32) -> Self {
                Self { val, next: None }
            }
        }

        $crate::pass!(ListNode);
    };
    (TreeNode) => {
        #[derive(PartialEq, Eq, Debug)]
        pub struct TreeNode {
            pub val: i32,
            pub left: Option<::std::rc::Rc<::std::cell::RefCell<TreeNode>>>,
            pub right: Option<::std::rc::Rc<::std::cell::RefCell<TreeNode>>>,
        }

        impl TreeNode {
            pub fn new(val: i32) -> Self {
                Self { val, left: None, right: None }
            }
        }

        $crate::pass!(TreeNode);
    };
}

/// Lets a type of node be passed and returned.
#[macro_export]
macro_rules! pass {
    (ListNode) => {
        $crate::pass!(
            ListNode,
            |value| $crate::read_list(value, |val, next| Self { val, next }),
            |first, output| {
                let mut next = Some(first);
                while let Some(node) = next {
                    $crate::Encode::encode(&node.val, output);
                    next = node.next.as_deref();
                }
            }
        );
    };
    (TreeNode) => {
        $crate::pass!(
            TreeNode,
            |value| $crate::read_tree(value, |val, left, right| Self { val, left, right }),
            |root, output| {
                $crate::write_tree(root, output, |node, output| {
                    $crate::Encode::encode(&node.val, output);
                    [&node.left, &node.right]
                })
            }
        );
    };
    ($node:ty, |$value:ident| $read:expr, |$it:ident, $output:ident| $write:block) => {
        impl $crate::Decode for $node {
            const IS_NODE: bool = true;

            fn decode($value: &$crate::Value) -> Self {
                $read
            }
        }

        impl $crate::Encode for $node {
            const ABSENT: &'static str = "[]";

            fn encode(&self, $output: &mut $crate::Output) {
                let $it = self;
                $output.open('[');
                $write;
                $output.close(']');
            }
        }
    };
}

pub fn read_list<T: Decode, N>(value: &Value, make: fn(T, Option<Box<N>>) -> N) -> N {
    let mut head = None;
    for item in value.items().iter().rev() {
        head = Some(make(T::decode(item), head.map(Box::new)));
    }
    head.unwrap_or_else(|| value.misfit("a list that is not empty"))
}

/// The way in which a tree holds its children.
pub trait Link<N>: Sized {
    fn new(node: N) -> Self;

    /// Writes the tree that has these children below its root.
    fn write(children: [&Option<Self>; 2], output: &mut Output, visit: Visit<N, Self>);
}

/// Writes a node's value, and gives its children.
type Visit<N, L> = for<'a> fn(&'a N, &mut Output) -> [&'a Option<L>; 2];

impl<N> Link<N> for Box<N> {
    fn new(node: N) -> Self {
        Self::new(node)
    }

    fn write(children: [&Option<Self>; 2], output: &mut Output, visit: Visit<N, Self>) {
        write_levels(children.map(Option::as_deref), output, |node, output| {
            visit(node, output).map(Option::as_deref)
        });
    }
}

impl<N> Link<N> for Rc<RefCell<N>> {
    fn new(node: N) -> Self {
        Self::new(RefCell::new(node))
    }

    fn write(children: [&Option<Self>; 2], output: &mut Output, visit: Visit<N, Self>) {
        write_levels(children.map(Option::clone), output, |node, output| {
            visit(&node.borrow(), output).map(Option::clone)
        });
    }
}

/// Builds from the last node to the first, so that each node's children are ready before it.
pub fn read_tree<T: Decode, L: Link<N>, N>(
    value: &Value,
    make: fn(T, Option<L>, Option<L>) -> N,
) -> N {
    let items = value.items();
    let mut nodes: Vec<Option<N>> = Vec::new();
    nodes.resize_with(items.len(), || None);
    let mut parents = items.iter().filter(|item| !matches!(item, Value::Null)).count();
    for (at, item) in
        items.iter().enumerate().rev().filter(|(_, item)| !matches!(item, Value::Null))
    {
        let mut child = |index: usize| nodes.get_mut(index)?.take().map(L::new);
        let node = make(T::decode(item), child(2 * parents - 1), child(2 * parents));
        (nodes[at], parents) = (Some(node), parents - 1);
    }
    nodes.into_iter().next().flatten().unwrap_or_else(|| value.misfit("a tree that is not empty"))
}

pub fn write_tree<N, L: Link<N>>(root: &N, output: &mut Output, visit: Visit<N, L>) {
    L::write(visit(root, output), output, visit);
}

/// Trees may share their nodes, so only the count can show a cycle.
fn write_levels<P>(
    first: [Option<P>; 2],
    output: &mut Output,
    visit: impl Fn(P, &mut Output) -> [Option<P>; 2],
) {
    let (mut nodes, mut end, mut count) = (VecDeque::from(first), output.0.len(), 0);
    while let Some(node) = nodes.pop_front() {
        count += 1;
        match node {
            None => output.word(&"null"),
            Some(_) if count > MAX_VALUES => give_up("!has a cycle, or more than 1000000 values"),
            Some(node) => {
                nodes.extend(visit(node, output));
                end = output.0.len();
            }
        }
    }
    output.0.truncate(end);
}
