//! Zips as people make them, and as attackers do.
#![cfg(test)]

use std::io::{Cursor, Write};

use gavel_core::{File, FileKind, InvalidPath, Kilobytes};
use gavel_packages::{ArchiveError, MAX_ENTRIES, read_project, read_zip};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const CAP: Kilobytes = Kilobytes(64);

fn zip_with(fill: impl FnOnce(&mut ZipWriter<Cursor<Vec<u8>>>)) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    fill(&mut writer);
    writer.finish().unwrap().into_inner()
}

fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    zip_with(|writer| {
        for (name, content) in entries {
            writer.start_file(name, SimpleFileOptions::default()).unwrap();
            writer.write_all(content.as_bytes()).unwrap();
        }
    })
}

fn empty_files(names: impl Iterator<Item = String>) -> Vec<u8> {
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    zip_with(|writer| names.for_each(|name| writer.start_file(name, stored).unwrap()))
}

fn paths(files: &[File]) -> Vec<&str> {
    files.iter().map(|file| file.path.as_str()).collect()
}

fn refusal(zip: &[u8]) -> ArchiveError {
    read_zip(zip, CAP).unwrap_err()
}

/// Where the first entry's record in the table of contents starts.
fn table_start(zip: &[u8]) -> usize {
    zip.windows(4).position(|window| window == b"PK\x01\x02").unwrap()
}

#[test]
fn folders_and_execute_bits_are_kept() {
    let zip = zip_with(|writer| {
        let options = SimpleFileOptions::default();
        writer.start_file("d/tool", options.unix_permissions(0o755)).unwrap();
        writer.start_file("data", options).unwrap();
        writer.write_all(b"a\r\n").unwrap();
        writer.add_directory("empty", options).unwrap();
    });
    let files = read_zip(&zip, CAP).unwrap();
    assert_eq!(paths(&files), ["d", "d/tool", "data", "empty"]);
    let kinds: Vec<_> = files.iter().map(|file| file.kind).collect();
    assert_eq!(
        kinds,
        [FileKind::Folder, FileKind::Executable, FileKind::Regular, FileKind::Folder]
    );
    assert_eq!(files[2].content, "a\r\n");
}

#[test]
fn zips_from_windows_and_macos_work() {
    let zip = zip(&[
        ("./", ""),
        ("d\\", ""),
        ("d\\é.txt", "x"),
        ("__MACOSX/d/._é.txt", "junk"),
        (".DS_Store", "junk"),
    ]);
    assert_eq!(paths(&read_zip(&zip, CAP).unwrap()), ["d", "d/é.txt"]);
}

#[test]
fn paths_that_leave_the_folder_are_refused() {
    for name in ["../x", "a/../../x", "/etc/x", "..\\x", "C:\\x"] {
        let expected = ArchiveError::Path { path: name.to_owned(), reason: InvalidPath::Outside };
        assert_eq!(refusal(&zip(&[(name, "")])), expected);
    }
}

#[test]
fn links_are_refused() {
    let zip = zip_with(|writer| {
        writer.add_symlink("run", "/etc/passwd", SimpleFileOptions::default()).unwrap();
    });
    assert!(matches!(refusal(&zip), ArchiveError::Special(path) if path.as_str() == "run"));
}

#[test]
fn ambiguous_paths_are_refused() {
    assert_eq!(refusal(&zip(&[("a/b", "1"), ("a\\b", "2")])), ArchiveError::Duplicate);
    assert!(matches!(refusal(&zip(&[("a", ""), ("a/b", "")])), ArchiveError::FileAndFolder(_)));
    assert!(matches!(refusal(&zip(&[("a/b", ""), ("a", "")])), ArchiveError::FileAndFolder(_)));
}

#[test]
fn the_cap_is_on_the_total() {
    let half = "x".repeat(32 * 1024);
    assert!(read_zip(&zip(&[("a", &half), ("b", &half)]), CAP).is_ok());
    let over = zip(&[("a", &half), ("b", &half), ("c", "x")]);
    assert_eq!(refusal(&over), ArchiveError::TooLarge(CAP));
}

#[test]
fn a_bomb_that_understates_its_size_is_refused() {
    let mut bomb = zip(&[("a", &"\0".repeat(1 << 20))]);
    for size_field in [22, table_start(&bomb) + 24] {
        bomb[size_field..size_field + 4].copy_from_slice(&1u32.to_le_bytes());
    }
    assert!(matches!(refusal(&bomb), ArchiveError::TooLarge(_) | ArchiveError::Unreadable { .. }));
}

#[test]
fn entries_are_counted_with_the_folders_they_imply() {
    let flat = |count| empty_files((0..count).map(|index: usize| index.to_string()));
    assert_eq!(read_zip(&flat(MAX_ENTRIES), CAP).unwrap().len(), MAX_ENTRIES);
    assert_eq!(refusal(&flat(MAX_ENTRIES + 1)), ArchiveError::TooManyEntries);
    assert_eq!(refusal(&flat(50_000)), ArchiveError::TooManyEntries);
    let deep = empty_files((0..200).map(|index| format!("{index}/{}x", "d/".repeat(30))));
    assert_eq!(refusal(&deep), ArchiveError::TooManyEntries);
}

#[test]
fn damage_is_reported() {
    assert!(matches!(refusal(b"not a zip"), ArchiveError::Broken(_)));
    assert!(matches!(refusal(&vec![b'x'; 4 << 20]), ArchiveError::Broken(_)));
    let mut zip = zip(&[("a", "content")]);
    assert!(matches!(refusal(&zip[..zip.len() - 30]), ArchiveError::Broken(_)));
    for checksum_field in [14, table_start(&zip) + 16] {
        zip[checksum_field] ^= 1;
    }
    assert!(matches!(refusal(&zip), ArchiveError::Unreadable { .. }));
}

#[test]
fn a_project_may_have_a_folder_around_it_and_windows_scripts() {
    let zip = zip(&[
        ("app/run.sh", "\u{feff}./a\r\n"),
        ("app/compile.sh", "cc a.c\r\n"),
        ("app/src/a.c", "\r\n"),
        ("__MACOSX/app/._run.sh", ""),
    ]);
    let project = read_project(&zip, CAP).unwrap();
    assert_eq!(paths(&project.files), ["compile.sh", "run.sh", "src", "src/a.c"]);
    let contents: Vec<_> = project.files.iter().map(|file| &file.content).collect();
    assert_eq!(contents, ["cc a.c\n", "./a\n", "", "\r\n"]);
    assert_eq!(project.run_script.as_str(), "run.sh");
    assert_eq!(project.compile_script.unwrap().as_str(), "compile.sh");
}

#[test]
fn a_project_needs_a_run_script() {
    let project = read_project(&zip(&[("run.sh", ""), ("run", "")]), CAP).unwrap();
    assert_eq!((project.run_script.as_str(), project.compile_script), ("run", None));
    assert!(read_project(&zip(&[("run", "")]), CAP).is_ok());
    let without: [&[_]; 4] =
        [&[], &[("run/", ""), ("x", "")], &[("a/run", ""), ("b", "")], &[("a/b/run", "")]];
    for entries in without {
        assert_eq!(read_project(&zip(entries), CAP), Err(ArchiveError::NoRunScript));
    }
}

/// Whatever is accepted can be unpacked in order, beneath the folder, within the cap.
fn assert_safe(zip: &[u8]) {
    let Ok(files) = read_zip(zip, Kilobytes(1)) else { return };
    assert!(files.iter().map(|file| file.content.len()).sum::<usize>() <= 1024);
    for (index, file) in files.iter().enumerate() {
        assert!(file.path.names().all(|name| !matches!(name, "" | "." | "..")));
        let earlier = |path| files[..index].iter().find(|earlier| earlier.path == path);
        assert_eq!(earlier(file.path.clone()), None);
        for parent in file.path.parents() {
            assert_eq!(earlier(parent).unwrap().kind, FileKind::Folder);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_names_are_safe_or_refused(names in prop::collection::hash_set(r"[ab./\\-]{1,7}", 1..4)) {
        assert_safe(&empty_files(names.into_iter()));
    }

    #[test]
    fn any_damage_is_safe_or_refused(
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..40),
    ) {
        let whole = zip(&[("d/a", &"x".repeat(1000)), ("d/e/", ""), ("run", "echo")]);
        for group in edits.chunks(2) {
            let mut damaged = whole.clone();
            group.iter().for_each(|(index, byte)| *index.get_mut(&mut damaged) = *byte);
            assert_safe(&damaged);
        }
    }
}
