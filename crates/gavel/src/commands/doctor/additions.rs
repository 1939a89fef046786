//! Tries each working toolchain's test frameworks and libraries in the sandbox.

use gavel_judge::{Judge, ToolchainReport};
use gavel_languages::registry::AdditionReport;
use gavel_languages::{Language, Toolchain};

use super::finding::{Finding, Status};

const FRAMEWORKS: &str = "test frameworks";
const LIBRARIES: &str = "libraries";

pub fn findings(judge: &Judge, toolchains: &[ToolchainReport]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for ToolchainReport { language, working, .. } in toolchains {
        let Some(toolchain) = working else { continue };
        let reports = judge.installs().try_additions(language, toolchain);
        findings.extend(reports.into_iter().map(|report| finding(language, toolchain, report)));
    }
    findings.sort_by_key(|finding| finding.section == LIBRARIES);
    findings
}

fn finding(language: &Language, toolchain: &Toolchain, report: AdditionReport) -> Finding {
    let (slug, title) =
        (language.slug().unwrap_or_default(), language.name(toolchain.version.as_deref()));
    match report {
        // Few hosts want every framework, so a missing one is no warning.
        AdditionReport::MissingFramework(name) => {
            Finding::new(FRAMEWORKS, &name, Status::Ok, format!("not installed for {title}"))
                .with_remedy(format!("`gavel languages install {name}` adds it"))
        }
        AdditionReport::Framework(found, Ok(())) => {
            let origin = if found.set.is_some() { "installed by Gavel" } else { "the host's own" };
            Finding::new(
                FRAMEWORKS,
                &found.name,
                Status::Ok,
                format!("works with {title}; {origin}"),
            )
        }
        AdditionReport::Framework(found, Err(cause)) => {
            let detail = format!("does not work with {title}: {cause}");
            Finding::new(FRAMEWORKS, &found.name, Status::Warning, detail)
                .with_remedy(format!("`gavel languages install {}` fetches it anew", found.name))
        }
        AdditionReport::Libraries(set, Ok(())) => {
            let names = Vec::from_iter(set.fetched.iter().map(ToString::to_string)).join(", ");
            Finding::new(LIBRARIES, slug, Status::Ok, format!("{title} has {names}"))
        }
        AdditionReport::Libraries(_, Err(cause)) => {
            let detail = format!("they do not work with {title}: {cause}");
            Finding::new(LIBRARIES, slug, Status::Warning, detail).with_remedy(format!(
                "`gavel languages install {slug}+NAME=VERSION` chooses another version of one, and \
                 `gavel languages remove {slug}+NAME` takes it out"
            ))
        }
    }
}
