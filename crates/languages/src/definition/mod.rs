//! What one language's file says.

mod ecosystem;
mod figures;
mod harness;
mod head_start;
mod java;
mod language;
mod packages;
mod pattern;
mod recipe;
mod runner;
mod search;
mod source;
mod template;
mod warm;

pub(crate) use self::ecosystem::StandIn;
pub use self::ecosystem::{Ecosystem, Framework};
pub use self::figures::Figures;
pub use self::harness::{Harness, HarnessStep};
pub use self::head_start::{HeadStart, StartMethod, StartVariant};
pub use self::language::Language;
pub(crate) use self::language::{Definition, IdDefinition};
pub(crate) use self::packages::apt_command;
pub use self::packages::{Conda, Package, Packages};
pub use self::pattern::Pattern;
pub use self::recipe::{Build, Minimums, Recipe, Run, host_memory};
pub use self::runner::Runner;
pub(crate) use self::search::{Query, Search};
pub use self::source::Source;
pub(crate) use self::source::SourceKind;
pub use self::template::{Template, Variables};
pub use self::warm::Warm;
