use super::setup;
use crate::support::{Deployment, check_examples};

const MANUAL: &str = include_str!("../../../docs/problems.md");

#[tokio::test]
#[ignore = "needs a sandbox, toolchains and curl"]
async fn the_examples_print_what_the_manual_says() {
    let gavel = setup(Deployment::Single, "bash python").start().await;
    check_examples(MANUAL, &gavel);
}
