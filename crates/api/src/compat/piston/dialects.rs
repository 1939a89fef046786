//! How Piston names each language, and what it does with its files.

use gavel_languages::{Catalogue, Language};

/// What becomes of the names of a program's code files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// The toolchain takes a file of any name.
    AsSent,
    /// A file with no ending gets the language's.
    WithEnding,
    /// The same holds, but the entry point takes the name that the language's recipe counts on.
    FixedEntry,
}

/// Which files the build is given beside the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sources {
    None,
    InItsFolder,
    All,
}

#[derive(Clone, Copy, Debug)]
pub struct Dialect<'a> {
    pub slug: &'a str,
    pub name: &'a str,
    /// These add to the catalogue's. `{major}` and `{minor}` stand for those parts of a version.
    pub aliases: &'static [&'static str],
    /// Piston's package, where that is not named after the language.
    pub package: Option<&'static str>,
    pub naming: Naming,
    pub sources: Sources,
    /// Piston builds some languages as part of their run.
    pub shows_build: bool,
}

impl<'a> Dialect<'a> {
    /// This suits any recipe, and so every language that is not listed.
    const fn plain(slug: &'a str) -> Self {
        Self {
            slug,
            name: slug,
            aliases: &[],
            package: None,
            naming: Naming::FixedEntry,
            sources: Sources::None,
            shows_build: true,
        }
    }

    const fn script(slug: &'a str) -> Self {
        Self { naming: Naming::AsSent, shows_build: false, ..Self::plain(slug) }
    }

    const fn linked(slug: &'a str) -> Self {
        Self { naming: Naming::WithEnding, sources: Sources::All, ..Self::plain(slug) }
    }

    const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn from(self, package: &'static str) -> Self {
        Self { package: Some(package), ..self }
    }

    const fn building(self, sources: Sources) -> Self {
        Self { sources, ..self }
    }

    const fn in_one_stage(self) -> Self {
        Self { shows_build: false, ..self }
    }

    /// Gives one for each language that takes a source file.
    pub fn all(catalogue: &'a Catalogue) -> impl Iterator<Item = (Self, &'a Language)> {
        let languages =
            catalogue.iter().filter(|it| it.id() == it.main_id() && !it.is_multi_file());
        languages.filter_map(|language| {
            let slug = language.slug()?;
            let listed = LISTED.iter().find(|dialect| dialect.slug == slug);
            Some((listed.copied().unwrap_or(Self::plain(slug)), language))
        })
    }

    pub fn is_called(self, language: &'a Language, name: &str) -> bool {
        self.name == name || self.aliases(language).any(|alias| alias == name)
    }

    /// Piston's aliases, then those of the catalogue's names that Piston gives to no other.
    pub fn aliases(self, language: &'a Language) -> impl Iterator<Item = &'a str> {
        let is_free = move |name: &&str| {
            !self.aliases.contains(name) && LISTED.iter().all(|other| other.name != *name)
        };
        let ours = language.aliases().iter().map(String::as_str).chain([self.slug]);
        self.aliases.iter().copied().chain(ours.filter(is_free).filter(move |it| *it != self.name))
    }
}

/// A name that Piston's API takes for a language, if it has it.
pub fn piston_name<'a>(catalogue: &'a Catalogue, language: &Language) -> Option<&'a str> {
    Dialect::all(catalogue).find(|(_, it)| it.id() == language.main_id()).map(
        // Two languages may share a name, as Deno and tsc do.
        |(it, language)| it.aliases(language).find(|alias| *alias == it.slug).unwrap_or(it.name),
    )
}

const CSHARP: &[&str] = &[
    "mono",
    "mono-csharp",
    "mono-c#",
    "mono-cs",
    "c#",
    "cs",
    "csharp.net",
    "c#.net",
    "cs.net",
    "dotnet-cs",
];
const TYPESCRIPT: &[&str] = &["ts", "node-ts", "tsc", "typescript{major}", "ts{major}"];
const VISUAL_BASIC: &[&str] = &["vb", "mono-vb", "mono-basic", "visual-basic", "visualbasic"];

const LISTED: &[Dialect] = &[
    Dialect::script("bash").or(&["sh"]),
    Dialect::plain("basic").named("freebasic"),
    Dialect::linked("c").or(&["gcc"]).from("gcc"),
    Dialect::linked("c-clang"),
    Dialect::linked("cpp").named("c++").or(&["cpp", "g++"]).from("gcc"),
    Dialect::linked("cpp-clang"),
    Dialect::plain("csharp").or(CSHARP).from("mono").building(Sources::All),
    Dialect::plain("d").or(&["gdc"]).building(Sources::All),
    Dialect::plain("dart").in_one_stage(),
    Dialect::plain("deno").named("typescript").or(&["deno", "deno-ts", "deno-js"]).from("deno"),
    Dialect::plain("elixir").or(&["elixir", "exs"]),
    Dialect::script("executable").named("file").or(&["executable", "elf", "binary"]),
    Dialect::linked("fortran").or(&["fortran", "f90"]),
    Dialect::linked("go").or(&["go", "golang"]).building(Sources::InItsFolder).in_one_stage(),
    Dialect::plain("haskell").or(&["haskell", "hs"]),
    Dialect::plain("java").building(Sources::All).in_one_stage(),
    Dialect::script("javascript")
        .or(&["node-javascript", "node-js", "javascript", "js"])
        .from("node"),
    Dialect::plain("kotlin").or(&["kt"]).building(Sources::All),
    Dialect::script("lua"),
    Dialect::script("perl").or(&["pl"]),
    Dialect::script("php"),
    Dialect::script("pypy"),
    Dialect::script("python").or(&["py", "py3", "python3", "python{major}.{minor}"]),
    Dialect::script("python-ml"),
    Dialect::script("python2").or(&["py2", "python2"]),
    Dialect::script("r").named("rscript").or(&["r"]),
    Dialect::script("ruby").or(&["ruby3", "rb"]),
    Dialect::linked("rust").or(&["rs"]).building(Sources::None),
    Dialect::plain("scala").or(&["sc"]).building(Sources::All),
    Dialect::plain("sql").named("sqlite3").or(&["sqlite", "sql"]),
    Dialect::plain("swift").or(&["swift"]).in_one_stage(),
    Dialect::linked("typescript").building(Sources::None).or(TYPESCRIPT),
    Dialect::plain("visual-basic").named("basic").or(VISUAL_BASIC).building(Sources::All),
];
