use std::fs;

use gavel_core::{Function, FunctionKind, Parameter, Signature};

use super::*;

const MANUAL: &str = include_str!("../../../../docs/languages.md");

const AWK: &str = r#"name = "AWK ({version})"
aliases = ["mawk"]
ids = [
  { id = 2000 },
]
source_file = "script.awk"

[recipe]
hello = 'BEGIN { print "hello, world" }'

[recipe.toolchain]
programs = ["awk"]

[recipe.run]
command = [
  "{program}",
  "-f",
  "{source}",
]
"#;

fn language(id: u32) -> Language {
    Catalogue::builtin().unwrap().get(LanguageId(id)).unwrap().clone()
}

/// An error comes without the folder's path.
fn with_folder<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Result<Catalogue, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let path = format!("{}/", folder.path().display());
    Catalogue::with_folder(folder.path())
        .map_err(|error| error.to_string().strip_prefix(&path).unwrap().to_owned())
}

fn slug_of(catalogue: &Catalogue, id: u32) -> Option<&str> {
    catalogue.get(LanguageId(id))?.slug()
}

#[test]
fn every_judge0_id_is_known() {
    let catalogue = Catalogue::builtin().unwrap();
    assert!(catalogue.iter().map(|language| language.id().0).take(89).eq(1..=89));
    assert!(catalogue.iter().all(|language| language.is_archived() == (language.id().0 < 43)));
    assert!(catalogue.iter().all(|language| language.id().0 < 2000), "those are the operator's");
}

#[test]
fn the_newer_ids_of_hosted_judge0_lead_to_their_languages() {
    let catalogue = Catalogue::builtin().unwrap();
    let hosted = catalogue.iter().filter(|language| (90..1000).contains(&language.id().0));
    let hosted = hosted.map(|language| format!("{} {}", language.id(), language.slug().unwrap()));
    assert_eq!(
        Vec::from_iter(hosted).join(", "),
        "90 dart, 91 java, 98 php, 99 r, 101 typescript, 102 javascript, 103 c, 105 cpp, 107 go, \
         108 rust, 110 c-clang, 111 kotlin, 112 scala, 113 python"
    );
}

#[test]
fn a_name_shows_the_true_version_or_else_judge0s() {
    assert_eq!(language(71).name(Some("3.11.2")), "Python (3.11.2)");
    assert_eq!(language(48).name(None), "C (GCC 7.4.0)");
    assert_eq!(language(1).name(None), "Bash (4.4)");
    assert_eq!(language(43).name(None), "Plain Text");
    assert_eq!(language(56).name(None), "D (DMD 2.089.1)");
    assert_eq!(language(56).name(Some("1.42.0")), "D (LDC 1.42.0)");
    assert_eq!([113, 103].map(|id| language(id).name(None)), ["Python", "C (GCC)"]);
}

#[test]
fn names_and_aliases_lead_to_the_first_id() {
    let catalogue = Catalogue::builtin().unwrap();
    let id = |name| catalogue.by_name(name).map(|language| language.id().0);
    assert_eq!([id("Python"), id(" C++ "), id("c"), id("JS")], [71, 54, 50, 63].map(Some));
    assert_eq!([id("C (GCC 7.4.0)"), id("dart")], [48, 1001].map(Some));
    assert_eq!(id("46abc"), None);
}

#[test]
fn a_shared_extension_leads_to_its_usual_language() {
    let catalogue = Catalogue::builtin().unwrap();
    let slugs = ["py", "py2", "c", "C", "pl", "ts", "js"]
        .map(|extension| catalogue.by_extension(extension).unwrap().slug().unwrap());
    assert_eq!(slugs, ["python", "python2", "c", "cpp", "perl", "typescript", "javascript"]);
    assert!(catalogue.by_extension("h").is_none());
}

#[test]
fn commands_are_shown_as_a_user_would_type_them() {
    let rustc = "rustc --crate-name=main --edition=2021 %s main.rs";
    assert_eq!(language(73).compile_command().unwrap(), rustc);
    assert_eq!(language(71).compile_command(), None);
    assert_eq!(language(71).run_command().unwrap(), "python3 script.py");
    assert_eq!(language(89).compile_command(), None);
    assert_eq!(language(89).run_command(), None);
}

#[test]
fn a_default_option_gives_way_to_the_request_and_to_an_old_compiler() {
    let options = |version, sent: &[&str]| {
        let sent = sent.iter().map(|word| (*word).to_owned()).collect();
        let options = gavel_core::BuildOptions::default();
        language(73).recipe().unwrap().build_options(&options, Some(version), sent).join(" ")
    };
    assert_eq!(options("1.56.0", &["-g"]), "--edition=2021 -g");
    assert_eq!(options("1.90.0", &["--edition", "2018"]), "--edition 2018");
    assert_eq!(options("1.90.0", &["--edition=2024"]), "--edition=2024");
    assert_eq!(options("1.40.0", &[]), "");
}

#[test]
fn javascript_and_typescript_start_alike() {
    let start = |id| language(id).recipe().unwrap().files[".start.cjs"].clone();
    assert_eq!(start(63), start(74));
}

#[test]
fn the_manuals_table_is_the_catalogue() {
    fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
        Vec::from_iter(words.into_iter().map(|word| format!("`{word}`"))).join(", ")
    }
    let table = MANUAL.lines().skip_while(|line| !line.starts_with("| ---")).skip(1);
    let rows = Vec::from_iter(table.take_while(|line| line.starts_with('|')));
    assert_eq!(rows.len(), FILES.len());
    for (slug, text) in FILES {
        let definition = LanguageFile::builtin(slug, text).definition().unwrap();
        let sources = &definition.recipe.as_ref().unwrap().install;
        let cells = [
            Vec::from_iter(definition.ids.iter().map(|it| it.id.to_string())).join(", "),
            quoted([*slug].into_iter().chain(definition.aliases.iter().map(String::as_str))),
            quoted(definition.source_file.as_deref()),
            quoted(sources.conda.as_ref().map(|conda| conda.package.as_str())),
            quoted(sources.debian.iter().map(|package| package.as_str())),
        ];
        let expected = format!("| {} |", cells.join(" | ")).replace("  ", " ");
        assert!(rows.iter().any(|row| row.ends_with(&expected)), "no row ends with {expected}");
    }
}

#[test]
fn every_language_has_programs_to_check_it_with() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/languages");
    for (slug, _) in FILES {
        assert!(samples.join(format!("{slug}.toml")).exists(), "{slug} has none");
    }
}

#[test]
fn the_manuals_example_is_valid() {
    let example = MANUAL.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(with_folder(&[("example.toml", example)]).err(), None);
}

#[test]
fn a_file_adds_a_language_however_it_was_saved() {
    let from_windows = format!("\u{feff}{}", AWK.replace('\n', "\r\n"));
    let utf16: Vec<u8> = from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [AWK.into(), from_windows.into_bytes(), utf16] {
        let strays = [(".#awk.toml", b"?".to_vec()), ("awk.toml~", b"?".to_vec())];
        let catalogue = with_folder(&[&strays[..], &[("AWK.toml", saved)]].concat()).unwrap();
        assert_eq!(slug_of(&catalogue, 2000), Some("awk"));
        assert_eq!(catalogue.by_name("mawk").unwrap().run_command().unwrap(), "awk -f script.awk");
        assert_eq!(slug_of(&catalogue, 71), Some("python"));
    }
}

#[test]
fn a_namesake_replaces_the_whole_language() {
    let catalogue = with_folder(&[("c.toml", AWK.replace("2000", "50"))]).unwrap();
    let replaced = catalogue.by_name("c").unwrap();
    assert_eq!((replaced.id().0, replaced.source_file()), (50, Some("script.awk")));
    assert_ne!(replaced.revision(), language(50).revision());
    assert!(catalogue.by_name("gcc").is_none() && catalogue.get(LanguageId(49)).is_none());
}

#[test]
fn only_an_archived_or_a_further_id_gives_way() {
    for id in [19, 49, 113] {
        let catalogue = with_folder(&[("awk.toml", AWK.replace("2000", &id.to_string()))]).unwrap();
        assert_eq!([id, 50, 71].map(|id| slug_of(&catalogue, id).unwrap()), ["awk", "c", "python"]);
    }
    let first = AWK.replace("{ id = 2000 }", "{ id = 2001 }, { id = 2000 }").replace("mawk", "x");
    let clash = with_folder(&[("a.toml", first.as_str()), ("b.toml", AWK)]).unwrap_err();
    assert!(clash.starts_with("b.toml, line 4: the id 2000 belongs to a: "), "{clash}");
}

#[test]
fn a_mistake_names_the_file_and_the_line() {
    let mistakes = [
        ("aliases", "alias", "line 2: unknown field `alias`"),
        ("\"mawk\"", "\"SH\"", "line 2: the name \"SH\" belongs to bash: "),
        ("\"mawk\"", "\"a@1\"", "line 2: \"a@1\" cannot name a language"),
        ("aliases = [\"", "extensions = [\".", "line 2: an extension has no dot"),
        ("{ id = 2000 },", "", "line 3: `ids` is empty"),
        ("2000", "46", "line 4: the id 46 belongs to bash: "),
        ("2000", "0", "line 4: an id is from 1 to"),
        ("2000", "3000000000", "line 4: an id is from 1 to"),
        ("script.awk", "../x", "line 6: `source_file` leaves the working folder"),
        ("awk\"\n\n", "awk\"\ncompiled = true\n", "line 7: a compiled language needs"),
        ("hello = '", "hello = ", "line 9: "),
        ("\"{program}\"", "\"awk\"", "line 15: a command starts with a path"),
        ("{source}", "{sauce}", "line 18: there is no variable {sauce}"),
        ("}\",\n]\n", "}\",\n]\nout_of_memory = '('", "line 20: "),
        ("}\",\n]\n", "}\",\n]\n[recipe.files]\n'/a' = ''", "line 20: \"/a\" "),
    ];
    for (head_start, problem) in [
        ("method = 'spawn'", "unknown variant `spawn`"),
        ("method = 'fork', sources = 'awk'", "head-starts/awk/ has no files"),
        ("method = 'fork', command = []", "a head start's command starts with a path"),
        ("method = 'fork', env = { A = '{a}' }", "there is no variable {a}"),
        ("method = 'fork', files = { '/a' = '' }", "\"/a\" "),
        ("method = 'wait', files = { a = '' }", "a runtime that waits has no files"),
    ] {
        let file = format!("{AWK}head_start = {{ {head_start} }}");
        let error = with_folder(&[("awk.toml", file)]).unwrap_err();
        assert!(error.starts_with(&format!("awk.toml, line 20: {problem}")), "{error}");
    }
    for (right, wrong, expected) in mistakes {
        let error = with_folder(&[("awk.toml", AWK.replace(right, wrong))]).unwrap_err();
        assert!(error.starts_with(&format!("awk.toml, {expected}")), "{error}");
    }
}

#[test]
fn an_unusable_file_or_folder_is_named() {
    let error = |name, content: &[u8]| with_folder(&[(name, content)]).unwrap_err();
    assert_eq!(error("a.toml", b"\n# \xe9"), "a.toml, line 2: it must be saved as UTF-8");
    assert_eq!(error("a.toml", &[b'#'; 300_000]), "a.toml: it is over 256 KB");
    assert!(error("a.toml", b"").contains("missing field `name`"));
    assert!(error("sh.toml", AWK.as_bytes()).starts_with("sh.toml: the name \"sh\" belongs to"));
    assert!(error("my awk.toml", AWK.as_bytes()).contains("cannot name a language"));
    let missing = Catalogue::with_folder(Path::new("/no/such")).unwrap_err().to_string();
    assert!(missing.starts_with("/no/such: cannot read this folder of languages"));
}

#[test]
fn a_mistake_in_an_ecosystem_names_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let mistake = || Catalogue::with_folder(folder.path()).unwrap_err().to_string();
    write("awk.toml", &format!("libraries = 'awk'\n{AWK}"));
    assert!(mistake().ends_with("awk.toml, line 1: there is no libraries/awk.toml"));

    fs::create_dir(folder.path().join("libraries")).unwrap();
    let sound = "\u{feff}links.lib = '{libraries}'\r\nfetch = { command = ['{program}'], registry = 'a', mirror = 'b' }";
    for (old, new, complaint) in [
        ("links.lib", "links.'../a'", "libraries/awk.toml, line 1: \"../a\""),
        ("{libraries}", "{awk}", "libraries/awk.toml: there is no variable {awk}"),
        ("'{program}'", "", "libraries/awk.toml, line 2: the command is empty"),
    ] {
        write("libraries/awk.toml", &sound.replace(old, new));
        assert!(mistake().contains(complaint), "{}", mistake());
    }
    write("libraries/awk.toml", sound);
    let catalogue = Catalogue::with_folder(folder.path()).unwrap();
    assert_eq!(catalogue.by_name("awk").unwrap().ecosystem().unwrap().registry(), "a");
}

#[test]
fn a_mistake_in_a_harness_names_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let mistake =
        || Catalogue::with_folder(folder.path()).err().map(|it| it.to_string()).unwrap_or_default();
    write("awk.toml", &format!("harness = 'awk'\n{AWK}"));
    assert!(
        mistake().ends_with("awk.toml, line 1: there is no harnesses/awk.toml"),
        "{}",
        mistake()
    );

    fs::create_dir_all(folder.path().join("harnesses/awk")).unwrap();
    let harness = "sources = 'awk'\nsource_file = 'a.awk'\nwarm.command = ['{program}']
        glue = { skipped = '#.*', source = '${source}' }";
    write("harnesses/awk.toml", harness);
    assert!(mistake().ends_with("harnesses/awk.toml, line 1: harnesses/awk/ has no files"));
    write("harnesses/awk/call.awk", "");
    assert_eq!(mistake(), "");
    write("harnesses/awk.toml", &harness.replace("{program}", "{awk}"));
    assert!(mistake().ends_with("harnesses/awk.toml: there is no variable {awk}"));
}

#[test]
fn a_starter_spells_names_as_its_language_does_and_avoids_its_keywords() {
    let parameter =
        |name: &str, kind: &str| Parameter { name: name.into(), value_type: kind.parse().unwrap() };
    let parameters = Some(vec![parameter("type", "map<int,long?>"), parameter("rowIds", "int[]")]);
    let signature = Signature { name: "isValidBST".into(), parameters, returns: None };
    let function =
        Function { signature, kind: FunctionKind::InPlace { argument: 1 }, share_process: false };
    for (id, line) in [
        (73, "pub fn is_valid_bst(type_: HashMap<i32, Option<i64>>, row_ids: &mut Vec<i32>) {"),
        (62, "public void isValidBST(Map<Integer, Long> type, int[] rowIds) {"),
    ] {
        let code =
            language(id).harness().unwrap().starter.as_ref().unwrap().write(&function).unwrap();
        assert!(code.contains(line), "{code}");
    }
}
