#![cfg(test)]

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::time::Duration;

use gavel_core::{
    Amount, Checker, Data, Expectation, Group, Kilobytes, LanguageId, MaxScore, Problem, TestCase,
    Tests, TokenRules, Verdict,
};
use gavel_languages::Catalogue;
use gavel_packages::{BlobFolder, PackageError, read_package};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

type Files<'a> = &'a [(&'a str, &'a str)];

const ONE_CASE: Files = &[("data/secret/1.in", "in"), ("data/secret/1.ans", "answer")];

/// Reads `files` as a folder, as a zip and as a zip of a folder, which must all agree.
/// A content of `-> target` makes a link.
fn read(files: Files) -> Result<Problem, String> {
    let (catalogue, scratch) = (Catalogue::builtin().unwrap(), tempfile::tempdir().unwrap());
    let folder = scratch.path().join("folder");
    for (name, content) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match content.strip_prefix("-> ") {
            Some(target) => symlink(target, path).unwrap(),
            None => fs::write(path, content).unwrap(),
        }
    }
    let zips = ["", "name/"].map(|prefix| {
        let path = scratch.path().join(format!("{}.zip", prefix.len()));
        let mut zip = ZipWriter::new(fs::File::create(&path).unwrap());
        let options = SimpleFileOptions::default();
        for (name, content) in files {
            let name = format!("{prefix}{name}");
            match content.strip_prefix("-> ") {
                Some(target) => zip.add_symlink(name, target, options).unwrap(),
                None => {
                    zip.start_file(name, options).unwrap();
                    zip.write_all(content.as_bytes()).unwrap();
                }
            }
        }
        zip.start_file("__MACOSX/._x.in", options).unwrap();
        zip.finish().unwrap();
        path
    });
    let blobs = BlobFolder::new(scratch.path());
    let read = |path| {
        let package = read_package(path, &catalogue, &blobs, Kilobytes(64));
        package.map(|package| package.problem).map_err(|error| error.to_string())
    };
    let problem = read(&folder);
    zips.iter().for_each(|zip| assert_eq!(read(zip), problem));
    for blob in problem.iter().flat_map(|problem| problem.tests.blobs()) {
        assert_eq!(blobs.put(blobs.open(blob).unwrap()).unwrap(), blob);
    }
    problem
}

fn with_one_case(more: Files) -> Result<Problem, String> {
    read(&[ONE_CASE, more].concat())
}

/// With an input and an answer for each of these cases.
fn problem_with(names: &[&str], more: Files) -> Problem {
    let paths = names.iter().flat_map(|it| [format!("data/{it}.in"), format!("data/{it}.ans")]);
    let paths: Vec<_> = paths.collect();
    let files: Vec<_> = paths.iter().map(|path| (path.as_str(), "")).collect();
    read(&[&files, more].concat()).unwrap()
}

fn with_cases(names: &[&str], more: Files) -> Vec<TestCase> {
    problem_with(names, more).tests.cases
}

fn group<'a>(tests: &'a Tests, name: &str) -> &'a Group {
    tests.scoring.tree().unwrap().root.find(name).unwrap()
}

fn points(value: f64) -> MaxScore {
    Amount::new(value).unwrap().into()
}

#[test]
fn cases_come_in_order_and_only_samples_are_shown() {
    let names =
        ["secret/b", "secret/a/2", "secret/a/10", "secret/a-1", "sample/1", "invalid_input/1"];
    let cases = with_cases(&names, &[("problem.yaml", "# nothing\n")]);
    let found: Vec<_> = cases.iter().map(|it| (it.name.as_deref().unwrap(), it.hidden)).collect();
    let secret = ["secret/a/10", "secret/a/2", "secret/a-1", "secret/b"].map(|name| (name, true));
    assert_eq!(found, [&[("sample/1", false)], &secret[..]].concat());
}

#[test]
fn data_is_named_by_its_sha256_and_links_stay_inside() {
    let links = [("data/sample/1.in", "abc"), ("data/sample/1.ans", "-> ../secret/1.ans")];
    let cases = with_one_case(&links).unwrap().tests.cases;
    let digest = cases[0].input.blob().unwrap().digest.to_string();
    assert_eq!(digest, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!(cases[0].answer, cases[1].answer);

    for target in ["-> /etc/passwd", "-> ../../../../1.in"] {
        let error = with_one_case(&[("data/secret/2.in", target), ("data/secret/2.ans", "")]);
        assert!(error.unwrap_err().starts_with(r#"has "data/secret/2.in", which is a link"#));
    }
    let circle = with_one_case(&[("data/secret/0", "-> .")]).unwrap_err();
    assert_eq!(circle, "has more than 16 links in a row");
}

#[test]
fn an_answer_without_an_input_is_refused_by_name() {
    let lost = |name: &str| Err(format!("has {name:?}, which has no .in file beside it"));
    assert_eq!(with_one_case(&[("data/secret/g/2.ans", "")]), lost("data/secret/g/2.ans"));
    assert_eq!(
        with_one_case(&[("data/sample/2.ans", ""), ("data/sample/2.IN", "")]),
        lost("data/sample/2.ans")
    );
    assert_eq!(read(&[("1.in", ""), ("1.out", ""), ("2.out", "")]), lost("2.out"));

    assert!(with_one_case(&[("data/sample/1.ans", ""), ("data/sample/1.interaction", "")]).is_ok());
    assert!(read(&[("1.in", ""), ("1.out", ""), ("a.out", "")]).is_ok());
    assert!(read(&[("1.in", ""), ("1.ans", ""), ("mine.out", "")]).is_ok());
}

#[test]
fn limits_come_from_whichever_file_has_them() {
    let limits = |files| with_one_case(files).unwrap().limits;
    let set = limits(&[("problem.yaml", "limits: {time_limit: 1.5, memory: 64, output: 1}")]);
    assert_eq!(set.cpu_time, Some(Duration::from_millis(1500)));
    assert_eq!((set.memory, set.file_size), (Some(Kilobytes(65_536)), Some(Kilobytes(1024))));
    let ini = limits(&[("domjudge-problem.ini", "name = 'A'\r\ntimelimit='2'\r\n")]);
    assert_eq!(ini.cpu_time, Some(Duration::from_secs(2)));
    assert_eq!(limits(&[("problem.yaml", "limits:\n#  memory: 1\n")]).cpu_time, None);
}

#[test]
fn flags_of_the_default_validator_are_inherited_and_may_differ_by_case() {
    let problem = with_one_case(&[
        ("problem.yaml", "validator_flags: float_relative_tolerance 1e-3"),
        ("data/testdata.yaml", "output_validator_flags: case_sensitive"),
        ("data/secret/2.in", ""),
        ("data/secret/2.ans", ""),
        ("data/secret/2.yaml", "output_validator_args: [space_change_sensitive]\nargs: [a b]"),
        ("data/secret/2.files/extra.txt", "x"),
    ]);
    let tests = problem.unwrap().tests;
    let usual = TokenRules { relative_tolerance: Amount::new(0.001).ok(), ..TokenRules::default() };
    assert_eq!((tests.checker, tests.cases[0].token_rules), (Checker::Tokens(usual), None));
    let own = TokenRules { case_sensitive: false, space_sensitive: true, ..usual };
    assert_eq!(tests.cases[1].token_rules, Some(own));
    assert_eq!(tests.cases[1].arguments, Some(vec![gavel_core::Argument::literal("a b")]));
    assert_eq!(tests.cases[1].files[0].path.as_str(), "extra.txt");
}

#[test]
fn a_validator_is_found_in_every_layout() {
    for (settings, folder, is_interactive) in [
        ("validation: custom", "output_validators/check", false),
        ("validation: custom interactive", "output_validators", true),
        ("validator: custom", "output_validators/check", false),
        ("problem_format_version: 2025-09", "output_validator", false),
        ("{problem_format_version: 2023-07-draft, type: interactive}", "output_validator/a", true),
        (
            "{problem_format_version: draft, validation: {interactive: true}}",
            "output_validator",
            true,
        ),
    ] {
        let (source, header) = (format!("{folder}/v.cc"), format!("{folder}/validate.h"));
        let files = [("problem.yaml", settings), (&source, "source"), (&header, "header")];
        let tests = with_one_case(&files).unwrap().tests;
        let program = tests.programs().next().unwrap();
        assert_eq!(tests.interactor.is_some(), is_interactive, "{settings}");
        assert_eq!((program.language, program.hidden), (LanguageId(54), true));
        assert_eq!(program.source.as_ref().map(Data::size), Some(6));
        assert_eq!(program.files[0].path.as_str(), "validate.h");
    }
}

#[test]
fn scored_groups_become_points() {
    let names = ["sample/1", "secret/a/1", "secret/a/2", "secret/b/1", "secret/b/2"];
    let legacy: Files = &[
        ("problem.yaml", "type: scoring"),
        ("data/testdata.yaml", "on_reject: continue\ngrader_flags: ignore_sample"),
        ("data/secret/a/testdata.yaml", "on_reject: break\naccept_score: 30\ngrader_flags: min"),
        ("data/secret/b/testdata.yaml", "accept_score: 35"),
    ];
    let draft: Files = &[
        ("problem.yaml", "problem_format_version: 2023-07-draft\ntype: scoring"),
        ("data/secret/a/testdata.yaml", "scoring: {score: 30, aggregation: min}"),
        ("data/secret/b/testdata.yaml", "scoring: {aggregation: sum}"),
    ];
    let current: Files = &[
        ("problem.yaml", "problem_format_version: 2025-09\ntype: [scoring]"),
        ("data/secret/a/test_group.yaml", "max_score: 30"),
        (
            "data/secret/b/test_group.yaml",
            "{max_score: 70, score_aggregation: sum, require_pass: secret/a}",
        ),
    ];
    let newer_version = [&draft[..1], &legacy[1..]].concat();
    let older_version = [&legacy[..1], &current[1..]].concat();
    for files in [legacy, draft, current, &newer_version, &older_version] {
        let tests = problem_with(&names, files).tests;
        let maxima = ["secret/a", "secret/b", ""].map(|name| group(&tests, name).max_score);
        assert_eq!(maxima, [30.0, 70.0, 100.0].map(points), "{files:?}");
    }
    assert_eq!(group(&problem_with(&names, current).tests, "secret/b").requires, ["secret/a"]);
}

#[test]
fn a_validator_scores_a_legacy_group() {
    for (problem, group) in [
        ("type: scoring\nvalidation: custom score", "range: 0 40"),
        ("type: scoring\nproblem_format_version: draft", "accept_score: 40\ngrader_flags: min"),
    ] {
        let files = [
            ("problem.yaml", problem),
            ("data/secret/testdata.yaml", group),
            ("output_validators/check.py", ""),
        ];
        let tests = problem_with(&["secret/1"], &files).tests;
        assert_eq!(tests.max_score(), points(40.0));
        assert_ne!(tests.cases[0].full_score, Some(Amount::ZERO));
    }
}

#[test]
fn what_does_not_bear_on_judging_changes_nothing() {
    let validator = ("output_validators/check.py", "");
    let plain = ("problem.yaml", "validation: custom\nvalidator_flags: a b");
    let expected = with_one_case(&[validator, plain]).unwrap();
    let notes = format!("{}\nverified: me\ncomment: hard\nans_is_output: false", plain.1);
    let limits = format!("{}\nlimits: {{generator_time: 9, visualizer_time: 9}}", plain.1);
    let variants: &[Files] = &[
        &[("problem.yaml", "validation: custom\nvalidator_args: a b")],
        &[("problem.yaml", "validation: custom\nvalidator_flags: a b\nvalidator_args: a b")],
        &[("problem.yaml", &notes)],
        &[("problem.yaml", &limits)],
        &[plain, ("data/secret/test_group.yaml", "answer_validator_args: [--small]")],
        &[plain, ("data/testdata.yaml", "grader_flags: no_errors")],
        &[
            ("problem.yaml", "validation: custom\nvalidator_flags: a"),
            ("data/testdata.yaml", "output_validator_flags: {name: check, flags: b}"),
        ],
        &[plain, ("graders/unused.py", "")],
        &[plain, ("output_validators/__pycache__/check.pyc", "")],
    ];
    for files in variants {
        assert_eq!(with_one_case(&[&[validator], *files].concat()).as_ref(), Ok(&expected));
    }
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let scoring = ("problem.yaml", "problem_format_version: 2025-09\ntype: scoring");
    let custom = ("problem.yaml", "validation: custom");
    let refusals: &[(Files, &str)] = &[
        (&[("problem.yaml", "type: multi-pass")], "not there"),
        (&[("problem.yaml", "type: [submit-answer]")], "\"submit-answer\""),
        (&[("problem.yaml", "problem_format_version: 2031-01")], "2031-01"),
        (&[("problem.yaml", "libraries: gmp")], "\"libraries\""),
        (&[("problem.yaml", "languages: [snobol]")], "no language that Gavel knows"),
        (&[("problem.yaml", "validator_flags: fuzzy")], "\"fuzzy\""),
        (&[("problem.yaml", "limits: {memory: lots}")], "memory"),
        (&[("problem.yaml", "a: &a [1]\nb: *a")], "alias"),
        (&[("problem.yaml", &"[".repeat(100))], "YAML"),
        (&[("data/testdata.yaml", "grading: custom")], "holds no grader"),
        (&[scoring, ("data/secret/test_group.yaml", "require_pass: secret")], "no earlier group"),
        (&[("static_validator/check.py", "")], "static_validator/"),
        (&[("data/testdata.yaml", "grader_flags: median")], "median"),
        (&[("data/secret/2.in", "")], "no answer file"),
        (&[("data/secret/2.in", &"0".repeat(70_000)), ("data/secret/2.ans", "")], "64 KB"),
        (&[scoring, ("data/secret/test_group.yaml", "max_score: unbounded")], "unbounded"),
        (&[custom], "not there"),
        (
            &[custom, ("output_validators/a/a.c", ""), ("output_validators/b/b.c", "")],
            "more than one",
        ),
    ];
    for (files, name) in refusals {
        let error = with_one_case(files).unwrap_err();
        assert!(error.contains(name), "{error}");
    }
}

#[test]
fn a_package_whose_tests_were_not_generated_says_so() {
    for settings in ["", "type: interactive", "type: submit-answer", "name: {{template"] {
        assert_eq!(read(&[("problem.yaml", settings)]), Err(PackageError::NoTests.to_string()));
    }
    let sample = [("data/sample/1.in", ""), ("data/sample/1.ans", "")];
    let warnings = read(&sample).unwrap().warnings;
    assert!(warnings[0].text.starts_with("The package has only samples"), "{warnings:?}");
    let scored = [("problem.yaml", "type: scoring"), ("data/secret/a/testdata.yaml", "range: 0 9")];
    assert_eq!(read(&[sample, scored].concat()), Err(PackageError::NoSecretTests.to_string()));
}

#[test]
fn a_package_among_other_files_is_found_and_two_are_refused() {
    let mut files = vec![
        ("README.txt", ""),
        ("a/problem.yaml", "name: Found"),
        ("a/data/secret/1.in", ""),
        ("a/data/secret/1.ans", ""),
    ];
    assert!(matches!(read(&files).unwrap().tests.checker, Checker::Tokens(_)));
    files.push(("b/problem.yaml", ""));
    let scratch = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = scratch.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let (catalogue, blobs) = (Catalogue::builtin().unwrap(), BlobFolder::new(scratch.path()));
    let refusal = read_package(scratch.path(), &catalogue, &blobs, Kilobytes(64)).err().unwrap();
    assert!(refusal.to_string().contains("several problems together (a/, b/)"), "{refusal}");
}

#[test]
fn what_the_format_ignores_is_left_out_with_a_warning() {
    let problem = with_one_case(&[
        ("data/secret/1 copy.in", ""),
        ("data/secret/1 copy.ans", ""),
        ("output_validators/check.py", ""),
    ]);
    let Problem { tests, warnings, .. } = problem.unwrap();
    assert_eq!((tests.cases.len(), tests.programs().count()), (1, 0));
    assert!(warnings[0].shown(true).ends_with("data/secret/1 copy.in"), "{warnings:?}");
    assert!(warnings[1].text.starts_with("output_validators/ is not used"), "{warnings:?}");
}

#[test]
fn scores_in_a_problem_that_is_not_scored_get_a_warning() {
    for (settings, is_warned) in [("", true), ("type: scoring", false)] {
        let scores = ("data/secret/test_group.yaml", "max_score: 30");
        let warnings = with_one_case(&[("problem.yaml", settings), scores]).unwrap().warnings;
        let names_the_type = warnings.iter().any(|it| it.text.contains("type: scoring"));
        assert_eq!(names_the_type, is_warned, "{warnings:?}");
    }
}

#[test]
fn each_version_has_its_own_rule_for_the_time_limit() {
    let solutions = [("submissions/accepted/a.py", ""), ("submissions/wrong_answer/b.py", "")];
    for (settings, limit, timed) in [
        ("", 6.0, 1),
        ("limits: {time_multiplier: 2}", 3.0, 1),
        ("problem_format_version: 2025-09", 3.0, 2),
        (
            "{problem_format_version: 2025-09,
              limits: {time_resolution: 0.5, time_multipliers: {ac_to_time_limit: 3}}}",
            3.5,
            2,
        ),
    ] {
        let problem =
            with_one_case(&[&solutions[..], &[("problem.yaml", settings)]].concat()).unwrap();
        let derived = problem.pending_timing().unwrap().limit(Duration::from_millis(1100));
        assert_eq!(derived.as_secs_f64(), limit, "{settings}");
        assert_eq!(problem.solutions.iter().filter(|it| !it.timed_cases.is_empty()).count(), timed);
    }
}

#[test]
fn python_2_is_told_only_by_the_code_of_a_legacy_package() {
    for (settings, source, language) in [
        ("", "print 1", 70),
        ("", "for n in (1, 2): print -n", 70),
        ("", "n = 1; print'#'", 70),
        ("", "print(raw_input())", 70),
        ("", "read = raw_input\nprint(read())", 70),
        ("", "try: input = raw_input\nexcept NameError: pass", 71),
        ("", "raw_inputs = [input()]", 71),
        ("", "xrange = range\nprint(*xrange(2))", 71),
        ("", "printed = 'usage: print n' # note: print xrange(2)\nprint (printed)", 71),
        ("", "'''\nprint the sum\n'''\nprint(1)", 71),
        ("", "\"\"\"\nprint the sum\n\"\"\"\nprint(1)", 71),
        ("", "''' \"\"\" '''\nprint 1", 70),
        ("problem_format_version: 2025-09", "print 1", 71),
    ] {
        let files = [("problem.yaml", settings), ("submissions/accepted/a.py", source)];
        let solutions = with_one_case(&files).unwrap().solutions;
        assert_eq!(solutions[0].language, LanguageId(language), "{settings} {source}");
    }
}

#[test]
fn a_program_of_several_scripts_starts_at_its_main_one_or_else_at_the_first() {
    for (name, last, started) in
        [("main", "2", "2"), ("z", "if __name__ == '__main__': 2", "if"), ("z", "2", "1")]
    {
        let path = format!("submissions/accepted/both/{name}.py");
        let files = [("submissions/accepted/both/a.py", "1"), (&path, last)];
        let solutions = with_one_case(&files).unwrap().solutions;
        assert!(solutions[0].source.starts_with(started.as_bytes()), "{solutions:?}");
    }
}

#[test]
fn submissions_yaml_adds_to_what_the_folders_say() {
    let described = "accepted/slow.py: {use_for_time_limit: false}
mixed/{a,b}: {language: cpp, score: [1, 2], sample: {permitted: [AC]}}";
    let files = [
        ("submissions/submissions.yaml", described),
        ("submissions/accepted/slow.py", ""),
        ("submissions/mixed/a", ""),
        ("submissions/mixed/unexplained.py", ""),
    ];
    let solutions = problem_with(&["sample/1", "secret/1"], &files).solutions;
    let [slow, mixed] = &solutions[..] else { panic!("{solutions:?}") };
    assert_eq!((&slow.expectations[0], slow.timed_cases.len()), (&Expectation::Accepted, 0));
    assert_eq!(
        (mixed.language, &mixed.timed_cases[..]),
        (LanguageId(54), std::slice::from_ref(&(0..1)))
    );
    assert!(matches!(mixed.expectations[..], [Expectation::Score(_), Expectation::Cases(_)]));
}

#[test]
fn domjudges_names_and_tags_promise_what_the_usual_folders_do() {
    let promised = |folder: &str, source: &str| {
        let path = format!("submissions/{folder}/a.c");
        let solution = with_one_case(&[(&path, source)]).unwrap().solutions.pop();
        solution.map(|solution| (solution.expectations, !solution.timed_cases.is_empty()))
    };
    for (folder, source, usual) in [
        ("correct", "", "accepted"),
        ("wrong-answer", "", "wrong_answer"),
        ("runtime_error", "", "run_time_error"),
        ("mixed", "/* @EXPECTED_RESULTS@: CORRECT */", "accepted"),
        ("accepted", "// @EXPECTED_RESULTS@: TIMELIMIT\r\nint n;", "time_limit_exceeded"),
        ("accepted", "// @EXPECTED_RESULTS@: WHO-KNOWS", "accepted"),
        ("mixed", "// @EXPECTED_RESULTS@: NO-OUTPUT, TIMELIMIT, RUN-ERROR", "rejected"),
    ] {
        assert_eq!(promised(folder, source), Some(promised(usual, "").unwrap()), "{source}");
    }
    assert_eq!(promised("mixed", ""), None);
    let (either, _) = promised("mixed", "// @EXPECTED_RESULTS@: ACCEPTED, WRONG_ANSWER").unwrap();
    let [Expectation::Cases(either)] = &either[..] else { panic!("{either:?}") };
    assert_eq!(either.permitted, [Verdict::Accepted, Verdict::WrongAnswer]);
}

const POLYGON: &str = "\u{feff}<?xml version=\"1.0\"?>\r\n<problem short-name='sum'>
    <names><name language='english' value='A &amp; B'/></names>
    <judging input-file='in.txt' output-file='stdout'><testset name='tests'>
        <time-limit>1500</time-limit><memory-limit>268435456</memory-limit>
        <input-path-pattern>tests/%02d</input-path-pattern>
        <answer-path-pattern>tests/%02d.a</answer-path-pattern>
        <tests><test group='late' points='70'/><test group='early' points='30' sample='true'/></tests>
        <groups><group name='early' points-policy='each-test'/>
            <group name='late' points-policy='complete-group'>
                <dependencies><dependency group='early'/></dependencies></group></groups>
    </testset></judging></problem>";

#[test]
fn a_polygon_package_is_read_with_its_groups_in_the_order_of_their_dependencies() {
    let files = [
        ("problem.xml", POLYGON),
        ("tests/01", "1 2\r\n"),
        ("tests/01.a", "3\r\n"),
        ("tests/02", "1 2\n"),
        ("tests/02.a", "3\n"),
    ];
    let Problem { name, tests, limits, .. } = read(&files).unwrap();
    assert_eq!(name.unwrap(), "A & B");
    assert_eq!((limits.cpu_time.unwrap().as_millis(), limits.memory.unwrap().0), (1500, 262_144));
    let cases = tests.cases.iter().map(|case| (case.name.as_deref().unwrap(), case.hidden));
    assert_eq!(Vec::from_iter(cases), [("2", false), ("1", true)]);
    assert_eq!(tests.cases[0].input, tests.cases[1].input);
    assert_eq!(
        (tests.max_score(), &group(&tests, "late").requires[0][..]),
        (points(100.0), "early")
    );
    assert_eq!(
        (tests.terms.input_file.unwrap().as_str(), tests.terms.output_file),
        ("in.txt", None)
    );

    let refusal = read(&files[..3]).unwrap_err();
    assert!(refusal.contains("Polygon package without its generated tests"), "{refusal}");
    let dependency = "<dependency group='early'/>";
    let resources = format!("<files><resources>{}</resources></files>", "<file/>".repeat(1001));
    for (text, cause) in [
        (
            POLYGON.replace("dependency group='early'", "dependency group='late'"),
            "depend on each other",
        ),
        (POLYGON.replace("1500", "soon"), "time-limit"),
        (POLYGON.replace("</problem>", ""), "not usable XML"),
        ("<a>".repeat(10_000), "levels deep"),
        (POLYGON.replace(dependency, &dependency.repeat(101)), "100 dependencies"),
        (POLYGON.replace("<names>", &format!("{resources}<names>")), "1000 resources"),
    ] {
        let refusal = read(&[&[("problem.xml", text.as_str())], &files[1..]].concat()).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_polygon_checker_is_built_under_the_standard_that_it_was_written_for() {
    for (compiler, options) in [
        ("cpp.g++11", &["-std=gnu++11"][..]),
        ("cpp.msys2-mingw64-9-g++17", &["-std=gnu++17"]),
        ("cpp.ms2017", &[]),
    ] {
        let assets =
            format!("<assets><checker><source path='c.cpp' type='{compiler}'/></checker></assets>");
        let described = POLYGON.replace("<names>", &format!("{assets}<names>"));
        let empty =
            ["c.cpp", "tests/01", "tests/01.a", "tests/02", "tests/02.a"].map(|it| (it, ""));
        let tests = read(&[&[("problem.xml", &*described)], &empty[..]].concat()).unwrap().tests;
        let arguments = &tests.programs().next().unwrap().build_arguments;
        assert_eq!(Vec::from_iter(arguments.iter().map(|it| it.text.as_str())), options);
    }
}

#[test]
fn other_judges_formats_are_refused_by_name() {
    for (file, format) in [("task.yaml", "CMS"), ("init.yml", "DMOJ")] {
        let refusal = read(&[(file, ""), ("1.in", ""), ("1.out", "")]).unwrap_err();
        assert!(refusal.contains(format) && refusal.contains("convert it"), "{refusal}");
    }
}
