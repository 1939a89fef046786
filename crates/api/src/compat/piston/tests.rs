use std::sync::LazyLock;
use std::time::Duration;

use gavel_core::{Argument, BuildLimits, FilePath, Kilobytes, Program};
use gavel_service::{AvailableLanguages, Policy};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::job::{Job, translate};
use super::*;
use crate::config::{PistonLimit, PistonLimits};
use crate::testing::{any_json, languages, seeded};

static LANGUAGES: LazyLock<AvailableLanguages> = LazyLock::new(|| {
    let (gcc, python): (&[_], &[_]) = (&["12.2.0"], &["3.11.2", "3.9.4", "3.13.0rc1"]);
    let (go, java) = ((60, &["1.20"][..]), (62, &["1.8.0_292"][..]));
    languages(&[(44, &[]), (50, gcc), (54, gcc), go, java, (71, python), (89, &[])])
});

type Settings = (Policy, PistonLimits);

/// Reads a request for Python, with these fields in place of its own.
fn read_under((policy, limits): &Settings, changes: Value) -> Result<Job, String> {
    let mut body = json!({ "language": "python", "version": "*", "files": [{ "content": "" }] });
    body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    translate(body.to_string().as_bytes(), &LANGUAGES, policy, limits, None)
        .map_err(|it| it.to_string())
}

fn read(changes: Value) -> Result<Job, String> {
    read_under(&Settings::default(), changes)
}

fn files(language: &str, names: &[&str]) -> Value {
    let files = Vec::from_iter(names.iter().map(|name| json!({ "name": name, "content": "" })));
    json!({ "language": language, "files": files })
}

#[test]
fn mistakes_are_named_in_pistons_order() {
    let not_a_number = |name| format!("If specified, {name} must be a number");
    let above = |name, most| format!("{name} cannot exceed the configured limit of {most}");
    let (one_file, no_code) = (json!([{ "content": "" }]), "at least one utf8 encoded file");
    let steps: [(_, _, _, &str); 14] = [
        ("language", json!(7), json!("python"), "language is required as a string"),
        ("version", json!(""), json!("9"), "version is required as a string"),
        ("files", json!({}), json!([{ "content": "" }, null]), "files is required as an array"),
        ("files", Value::Null, json!([]), "files[1].content is required as a string"),
        ("version", Value::Null, json!("3"), "python-9 runtime is unknown"),
        ("files", Value::Null, one_file, &format!("files must include {no_code}")),
        ("compile_memory_limit", json!("1"), json!(-1), &not_a_number("compile_memory_limit")),
        ("run_memory_limit", json!(-2), json!(0), "run_memory_limit must be non-negative"),
        ("compile_timeout", json!(10_001), json!(1), &above("compile_timeout", 10_000)),
        ("run_timeout", json!(3000.5), json!(3000), &above("run_timeout", 3000)),
        ("compile_cpu_time", json!(true), json!(null), &not_a_number("compile_cpu_time")),
        ("run_cpu_time", json!(1e300), json!(1), &above("run_cpu_time", 3000)),
        ("stdin", json!(1), json!(""), "If specified, stdin must be a string"),
        ("args", json!("a"), json!([]), "If specified, args must be an array of strings"),
    ];
    let mut body =
        Value::from_iter(steps.iter().rev().map(|(key, wrong, ..)| (*key, wrong.clone())));
    for (key, _, better, complaint) in steps {
        assert_eq!(read(body.clone()).unwrap_err(), complaint);
        body[key] = better;
    }
    read(body).unwrap();
}

#[test]
fn the_highest_version_that_matches_wins() {
    let chosen = |language, version| {
        let job = read(json!({ "language": language, "version": version })).ok()?;
        let exact = job.request.program.version.unwrap_or_default();
        Some(format!("{} {} {exact}", job.language, job.version))
    };
    for (language, version, expected) in [
        ("py", "*", "python 3.13.0 3.13.0rc1"),
        ("python", "3.x", "python 3.13.0 3.13.0rc1"),
        ("python3", ">=3.9 <3.12", "python 3.11.2 3.11.2"),
        ("python", "2 || ~3.9", "python 3.9.4 3.9.4"),
        ("python3.11", "*", "python 3.11.2 3.11.2"),
        ("cpp", "12", "c++ 12.2.0 12.2.0"),
        ("golang", "1.20.0", "go 1.20.0 1.20"),
        ("java", "^1.8", "java 1.8.0 1.8.0_292"),
        ("elf", "0.0.1", "file 0.0.1 "),
    ] {
        assert_eq!(chosen(language, version).as_deref(), Some(expected), "{language} {version}");
    }
    for (language, version) in [
        ("python", "latest"),
        ("python", "3.1"),
        ("Python", "*"),
        ("rust", "*"),
        ("multi-file", "*"),
    ] {
        assert_eq!(chosen(language, version), None, "{language} {version}");
    }
}

#[test]
fn no_name_leads_to_two_languages() {
    let mut owners = std::collections::BTreeMap::new();
    for (dialect, language) in dialects::Dialect::all(&LANGUAGES.catalogue) {
        for name in dialect.aliases(language).chain([dialect.name]) {
            assert_eq!(*owners.entry(name).or_insert(dialect.name), dialect.name, "{name}");
        }
    }
    assert_eq!(Runtime::all(&LANGUAGES).count(), 8);
}

#[test]
fn the_remedy_names_a_version_that_would_match() {
    for (name, selector, expected) in [
        ("py", "3.10.0", Some("python@3.10.0")),
        ("python", "3.10", Some("python@3.10")),
        ("python", "^4.1", Some("python@4")),
        ("python", ">=3.14", Some("python@latest")),
        ("python3.12", "*", Some("python@3.12")),
        ("golang", "*", Some("go")),
        ("python", "latest", None),
        ("python; reboot", "*", None),
    ] {
        let remedy = runtimes::remedy(&LANGUAGES.catalogue, name, selector);
        assert_eq!(remedy.as_deref(), expected, "{name} {selector}");
    }
}

#[test]
fn files_are_named_for_their_toolchain() {
    let arranged = |language, names: &[&str]| {
        let program = read(files(language, names)).unwrap().request.program;
        let list =
            |paths: Vec<&FilePath>| Vec::from_iter(paths.iter().map(|it| it.as_str())).join(" ");
        let entry = list(program.source_name.iter().collect());
        let others = list(program.files.iter().map(|file| &file.path).collect());
        format!("{entry} | {} | {others}", list(program.build.more_sources.iter().collect()))
    };
    assert_eq!(arranged("python", &["", "util", ""]), "file0.code |  | util file2.code");
    assert_eq!(
        arranged("c", &["", "a.h", "lib/b", "c.c"]),
        "file0.c | lib/b.c c.c | a.h lib/b.c c.c"
    );
    assert_eq!(arranged("c++", &["a.hpp", "app.cpp", "in.txt"]), "app.cpp |  | a.hpp in.txt");
    assert_eq!(arranged("c", &["app.txt"]), " |  | ");
    assert_eq!(arranged("go", &["app", "main.go", "p/p.go"]), "app.go | main.go | main.go p/p.go");
    assert_eq!(arranged("java", &["any", "Helper"]), " | Helper.java | Helper.java");
}

#[test]
fn a_file_that_cannot_be_placed_is_refused() {
    for (language, names, complaint) in [
        ("python", &["a", "../b"][..], "files[1].name leaves the working folder"),
        ("python", &["/etc/passwd"], "files[0].name leaves the working folder"),
        ("python", &["./-c"], "files[0].name cannot start with -, + or @, as options do"),
        ("python", &["+x"], "files[0].name cannot start with -, + or @, as options do"),
        ("c", &["a.c", "@b.c"], "files[1].name cannot start with -, + or @, as options do"),
        ("python", &["a", "b", "b"], r#"files have "b" twice"#),
        ("python", &["a", "a/b"], r#"files have another in the place of the entry, "a""#),
        ("java", &["a", "Main"], r#"files have another in the place of the entry, "Main.java""#),
    ] {
        assert_eq!(read(files(language, names)).unwrap_err(), complaint);
    }
}

#[test]
fn only_text_is_code_and_the_rest_is_decoded() {
    let file = |encoding, content| json!({ "encoding": encoding, "content": content });
    let sent =
        [file("base64", "_-\n8"), file("hex", "fFeF"), file("latin1", "é"), file("utf8", "x")];
    let program = read(json!({ "files": sent })).unwrap().request.program;
    assert_eq!(program.source.unwrap(), "x");
    let expected = [&b"\xff\xef"[..], b"\xff\xef", "é".as_bytes()]
        .map(|it| gavel_core::Data::Inline(it.into()));
    assert_eq!(Vec::from_iter(program.files.into_iter().map(|file| file.content)), expected);

    let binary = read(json!({ "language": "file", "files": [file("hex", "7f")] })).unwrap();
    assert_eq!(binary.request.program.source.unwrap(), "\x7f");
    for broken in [file("base64", "a"), file("hex", "7"), file("hex", "+1")] {
        let complaint = read(json!({ "files": [file("utf8", ""), broken] })).unwrap_err();
        assert_eq!(complaint, "files[1].content does not fit its encoding");
    }
}

#[test]
fn an_override_beats_a_setting_and_a_configured_maximum_beats_both() {
    let wall_time = |config: &Settings, language, asked: i32| {
        let job = read_under(config, json!({ "language": language, "run_timeout": asked }));
        job.map(|job| job.request.limits.wall_time.as_millis())
    };
    let mut config = Settings::default();
    assert_eq!(
        [-1, 0, 10].map(|asked| wall_time(&config, "c", asked)),
        [Ok(3000), Ok(3000), Ok(10)]
    );
    config.1.general = [(PistonLimit::RunTimeout, 60_000)].into();
    config.1.overrides = [("cpp".to_owned(), [(PistonLimit::RunTimeout, 0)].into())].into();
    assert_eq!(["c", "c++"].map(|name| wall_time(&config, name, -1)), [Ok(60_000), Ok(20_000)]);
    config.0.maxima.limits.wall_time = Duration::from_secs(30);
    config.0.maxima.configured.wall_time = Some(Duration::from_secs(30));
    assert_eq!(wall_time(&config, "c", -1), Ok(30_000));
    assert!(wall_time(&config, "c", 30_001).unwrap_err().ends_with("limit of 30000"));
}

#[test]
fn a_build_gets_what_its_language_needs_unless_someone_chose_less() {
    let wall_time = |config: &Settings, asked: Value| {
        let job = read_under(config, json!({ "language": "go", "compile_timeout": asked }));
        let BuildLimits::Exactly(limits) = job.unwrap().request.build_limits else { panic!() };
        limits.wall_time.as_secs()
    };
    let mut config = Settings::default();
    let go = LANGUAGES.catalogue.by_name("go").unwrap().recipe().unwrap().build.as_ref().unwrap();
    let needed = go.at_least.wall_seconds;
    assert!(needed > 10);
    let asked = [Value::Null, json!(10_000), json!(2000)];
    assert_eq!(asked.map(|asked| wall_time(&config, asked)), [needed, needed, 2]);
    config.1.general = [(PistonLimit::CompileTimeout, 10_000)].into();
    assert_eq!(wall_time(&config, Value::Null), 10);
}

#[test]
fn a_list_has_a_limit() {
    let complaint = read(json!({ "args": vec![0; 1025] })).unwrap_err();
    assert_eq!(complaint, "args cannot have more than 1024 items");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_value_lifts_a_limit_or_causes_a_panic(
        key in prop::sample::select(&[
            "language", "version", "files", "stdin", "args", "run_timeout", "run_cpu_time",
            "run_memory_limit", "output_max_size", "max_process_count",
        ][..]),
        value in any_json(),
    ) {
        if let Ok(job) = read(json!({ key: value })) {
            let limits = job.request.limits;
            let times = Duration::from_millis(1)..=Duration::from_secs(3);
            prop_assert!(times.contains(&limits.cpu_time) && times.contains(&limits.wall_time));
            prop_assert!((Kilobytes(2048)..=Kilobytes(512_000)).contains(&limits.memory));
            prop_assert_eq!((limits.output_bytes, limits.processes), (1 << 20, 64));
            prop_assert!(job.request.plan.single_run().unwrap().input.as_ref().unwrap().ends_with(b"\n"));
        }
    }

    #[test]
    fn a_body_that_is_cut_short_is_malformed(value in any_json(), cut in any::<prop::sample::Index>()) {
        let body = json!({ "language": "python", "files": value }).to_string().into_bytes();
        let body = &body[..=cut.index(body.len() - 1)];
        let read = translate(body, &LANGUAGES, &Policy::default(), &PistonLimits::default(), None);
        prop_assert!(read.unwrap_err().to_string().starts_with(fields::MALFORMED));
    }

    #[test]
    fn arguments_arrive_as_they_were_sent(sent in prop::collection::vec(r#"[a é'"\\*$\n\[]{0,5}"#, 1..4)) {
        let arguments = read(json!({ "args": sent })).unwrap().request.program.arguments;
        prop_assert_eq!(arguments, Vec::from_iter(sent.into_iter().map(Argument::literal)));
    }

    #[test]
    fn no_file_is_lost_or_taken_for_an_option(
        language in prop::sample::select(&["python", "c", "go", "java"][..]),
        names in prop::collection::vec(r"([ab./\\-]|\.c|\.code){0,4}", 1..4),
    ) {
        let names = Vec::from_iter(names.iter().map(String::as_str));
        if let Ok(Job { request, .. }) = read(files(language, &names)) {
            let Program { source_name, build, files, .. } = &request.program;
            prop_assert_eq!(files.len() + 1, names.len());
            prop_assert!(files.iter().all(|file| Some(&file.path) != source_name.as_ref()));
            prop_assert!(source_name.iter().chain(&build.more_sources).all(|it| !it.as_str().starts_with(['-', '+', '@'])));
        }
    }

    #[test]
    fn a_remedy_holds_none_of_a_selectors_text(
        selector in r"(([<>^~=]|>=)?[0-9x*]{1,17}(\.[0-9x]){0,2}(-[a;$`])?( | - |\|\||;|\n)?){1,3}",
    ) {
        let _ = Runtime::find(&LANGUAGES, "python", &selector);
        if let Some(remedy) = runtimes::remedy(&LANGUAGES.catalogue, "python", &selector) {
            let version = remedy.strip_prefix("python").unwrap().trim_start_matches('@');
            let is_numeric = version.bytes().all(|it| it.is_ascii_digit() || it == b'.');
            prop_assert!(is_numeric || version == "latest", "{}", remedy);
        }
    }
}

#[test]
fn a_language_that_shares_its_name_is_asked_for_by_its_own() {
    let catalogue = &LANGUAGES.catalogue;
    let name = |slug| super::piston_name(catalogue, catalogue.by_name(slug).unwrap());
    assert_eq!(["deno", "typescript"].map(name), [Some("deno"), Some("typescript")]);
}
