//! Landlock: a second barrier where there are namespaces, and elsewhere the only one around files.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope,
};

use super::{DEVICES, SYSTEM_PATHS, private_folders, secrets_in_view};
use crate::error::{Error, Result, Step};
use crate::protocol::Setup;
use crate::sys;

/// Rights and scopes that an older kernel lacks are left out; seccomp stands in for them.
const NEWEST: ABI = ABI::V6;

/// With the host's `/proc`, only these can be read. The rest tell of its network and mounts.
const IN_PROC: [&str; 5] = ["cpuinfo", "meminfo", "stat", "uptime", "loadavg"];
const IN_OWN_PROC: [&str; 8] =
    ["auxv", "cmdline", "environ", "fd", "maps", "stat", "statm", "status"];

fn proc_files(pid: i32) -> impl Iterator<Item = PathBuf> {
    let own = IN_OWN_PROC.map(|name| format!("/proc/{pid}/{name}"));
    IN_PROC.map(|name| format!("/proc/{name}")).into_iter().chain(own).map(PathBuf::from)
}

/// A rule belongs to an inode, and `/proc` makes a new one for a file that nobody holds open.
pub fn pin_proc_files(setup: &Setup, program: i32) -> Vec<PathFd> {
    if setup.level.has_namespaces() {
        return Vec::new();
    }
    proc_files(program).filter_map(|path| PathFd::new(path).ok()).collect()
}

pub fn confine(setup: &Setup, toolchain: &[PathBuf]) -> Result<()> {
    let Some(rules) = rules(setup, toolchain)? else { return Ok(()) };
    match rules.restrict_self().step("apply Landlock rules")?.ruleset {
        RulesetStatus::NotEnforced => Err(not_enforced()),
        _ => Ok(()),
    }
}

/// The rules that a copy of a template applies to itself. Its `/proc/self/exe` leads to `program`
/// by way of the template's root, which the rule for the run's root does not cover.
pub fn rules_for_copy(setup: &Setup, program: BorrowedFd<'_>) -> Result<Option<OwnedFd>> {
    let Some(rules) = rules(setup, &[])? else { return Ok(None) };
    let own_program = PathBeneath::new(program, AccessFs::ReadFile | AccessFs::Execute);
    let rules = rules.add_rule(own_program).step("let the program use its own file")?;
    Option::<OwnedFd>::from(rules).map(Some).ok_or_else(not_enforced)
}

fn not_enforced() -> Error {
    Error::fault("the kernel did not enforce Landlock rules")
}

fn rules(setup: &Setup, toolchain: &[PathBuf]) -> Result<Option<RulesetCreated>> {
    let has_namespaces = setup.level.has_namespaces();
    // ABI 1 would forbid moving a file between folders.
    if has_namespaces && sys::landlock_abi() < 2 {
        return Ok(None);
    }
    let (read, all) = (AccessFs::from_read(NEWEST), AccessFs::from_all(NEWEST));
    let rules = Ruleset::default()
        .handle_access(all)
        .and_then(|rules| rules.scope(Scope::from_all(NEWEST)));
    let mut rules = rules.and_then(Ruleset::create).step("make Landlock rules")?;

    let scratch = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    for name in ["box", "tmp"] {
        allow(&mut rules, &setup.scratch.join(name), scratch)?;
    }
    for device in DEVICES {
        allow(&mut rules, Path::new(device), all & !AccessFs::Execute)?;
    }
    if has_namespaces {
        allow(&mut rules, Path::new("/"), read)?;
        for path in ["/dev/shm", "/dev/mqueue"] {
            allow(&mut rules, Path::new(path), scratch)?;
        }
    } else {
        let own = proc_files(rustix::process::getpid().as_raw_pid());
        let private: Vec<_> = private_folders().collect();
        for path in SYSTEM_PATHS.map(Path::new).into_iter().filter(|path| path.exists()) {
            allow_except(&mut rules, path, &private, read)?;
        }
        for path in own.filter(|path| path.exists()).chain(toolchain.iter().cloned()) {
            allow(&mut rules, &path, read)?;
        }
    }
    Ok(Some(rules))
}

/// Rights that suit only folders are dropped for a file.
fn allow(rules: &mut RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> Result<()> {
    let step = format_args!("let the program use {}", path.display());
    rules.add_rule(PathBeneath::new(PathFd::new(path).step(step)?, access)).step(step).map(drop)
}

/// A rule covers everything beneath its folder. So a folder that holds a private one gets no rule,
/// and its other entries do.
fn allow_except(
    rules: &mut RulesetCreated,
    path: &Path,
    private: &[&Path],
    access: BitFlags<AccessFs>,
) -> Result<()> {
    if private.contains(&path) {
        return Ok(());
    }
    if !private.iter().any(|folder| folder.starts_with(path)) {
        return allow(rules, path, access);
    }
    let step = format_args!("list {}", path.display());
    let entries = match path.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(()),
        entries => entries.step(step)?,
    };
    for entry in entries {
        let entry = entry.step(step)?;
        // A rule for a link would open its target, wherever that lies.
        if !entry.file_type().step(step)?.is_symlink() {
            allow_except(rules, &entry.path(), private, access)?;
        }
    }
    Ok(())
}

/// Landlock cannot take a file back out of a folder that it allows, so there a secret's mode must.
pub fn check_secrets(setup: &Setup) -> Result<()> {
    let open_to_all = |secret: &&Path| secret.metadata().is_ok_and(|file| file.mode() & 0o007 != 0);
    match secrets_in_view(setup).find(open_to_all) {
        Some(secret) => Err(Error::Unusable {
            cause: format!("programs could read {}", secret.display()),
            remedy: format!("Move it, or run `chmod o= {}`.", secret.display()),
        }),
        None => Ok(()),
    }
}
