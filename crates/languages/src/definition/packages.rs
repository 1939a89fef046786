//! Where a toolchain can be had: the `recipe.install` table of a language's file.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Packages {
    /// conda-forge is preferred, since it needs no root.
    pub conda: Option<Conda>,
    /// Debian's packages, which are installed together.
    #[serde(default)]
    pub debian: Vec<Package>,
}

/// Packages of conda-forge.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conda {
    /// The package whose version `name@version` selects.
    pub package: Package,
    /// The version for a name that has none. The default is the newest.
    pub version: Option<String>,
    #[serde(default)]
    pub(crate) with: Vec<Package>,
    /// The folder in the prefix that holds the toolchain's program.
    #[serde(default = "bin")]
    pub(crate) bin: PathBuf,
    /// Whether users may add packages.
    #[serde(default)]
    pub(crate) extras: bool,
}

fn bin() -> PathBuf {
    "bin".into()
}

/// A package's name, perhaps with bounds on its version. It cannot be taken for an option, a file
/// or another channel.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Package(String);

impl Package {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Package {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || " ._+-<>=!,|*".contains(it);
        let starts_well = text.starts_with(|it: char| it.is_ascii_alphanumeric() || it == '_');
        match starts_well && text.chars().all(is_plain) {
            true => Ok(Self(text)),
            false => Err(format!("{text:?} is not the name of a package")),
        }
    }
}

impl Packages {
    pub fn is_empty(&self) -> bool {
        self.conda.is_none() && self.debian.is_empty()
    }

    /// The command that installs Debian's packages, if there are any.
    pub(crate) fn apt_command(&self) -> Option<String> {
        apt_command(&self.debian)
    }
}

pub(crate) fn apt_command(packages: &[Package]) -> Option<String> {
    let names = Vec::from_iter(packages.iter().map(Package::as_str)).join(" ");
    (!names.is_empty()).then(|| format!("sudo apt install --no-install-recommends {names}"))
}
