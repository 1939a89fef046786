//! Nothing that a build or an archive leaves in the box makes the worker touch the host's files.

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::MetadataExt;

use base64::prelude::*;
use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::arena::{Arena, Site, Unguarded, open_to_all, run};
use crate::at_every_site;

const PRECIOUS: &str = "echo the-hosts-secret";

type Zip = ZipWriter<Cursor<Vec<u8>>>;

fn zip_with(fill: impl FnOnce(&mut Zip)) -> String {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    fill(&mut zip);
    BASE64_STANDARD.encode(zip.finish().unwrap().into_inner())
}

pub fn zip(files: &[(&str, &[u8])]) -> String {
    zip_with(|zip| {
        for (name, content) in files {
            zip.start_file(name, SimpleFileOptions::default()).unwrap();
            zip.write_all(content).unwrap();
        }
    })
}

/// A multi-file submission with these two scripts.
pub fn project(compile: &str, run: &str) -> Value {
    json!({ "language_id": 89, "additional_files": zip(&[("compile", compile.as_bytes()), ("run", run.as_bytes())]) })
}

async fn start(site: Site) -> Arena {
    Arena::with(site, site.setup().set("WORKER_LANGUAGES", "bash multi-file")).await
}

at_every_site!(what_a_build_leaves_is_never_followed);
async fn what_a_build_leaves_is_never_followed(site: Site) {
    let arena = start(site).await;
    let folder = arena.gavel.setup.folder().join("host");
    let file = folder.join("file");
    fs::create_dir(&folder).unwrap();
    fs::write(&file, PRECIOUS).unwrap();
    [&folder, &file].into_iter().for_each(|path| open_to_all(path));
    let state = || {
        let about = file.metadata().unwrap();
        let stamp = (about.uid(), about.mode(), about.nlink(), about.ctime(), about.ctime_nsec());
        (fs::read(&file).unwrap(), stamp, fs::read_dir(&folder).unwrap().count())
    };

    // The names that a judge is likely to read or write, and one of the build's own.
    let names = "run compile stdin stdout.txt script.sh left";
    let traps = [
        (format!("ln -s {}", file.display()), true),
        (format!("ln -s {}", folder.display()), false),
        (format!("ln {}", file.display()), true),
        ("mkfifo".to_owned(), false),
        ("mkdir".to_owned(), false),
        ("mkdir -m 0".to_owned(), false),
    ];
    for (trap, leads_to_the_file) in traps {
        if leads_to_the_file {
            let unguarded = Unguarded::new_in(arena.gavel.setup.folder());
            run(unguarded.command("sh").args(["-c", &format!("{trap} left")]));
            assert_eq!(fs::read(unguarded.folder().join("left")).unwrap(), PRECIOUS.as_bytes());
        }
        let before = state();
        for names in [names, "left"] {
            let compile = format!("for name in {names}; do rm -f $name; {trap} $name; done; true");
            let mut submission =
                project(&compile, "cat left left/file; echo x >> left; echo x > left/new; true");
            submission["stdin"] = "input".into();
            let result = arena.gavel.run(submission).await;
            assert!(
                result["status_id"] != 13 && !result.to_string().contains("the-hosts-secret"),
                "{trap}: {result}"
            );
            assert_eq!(state(), before, "{trap}");
        }
    }
}

at_every_site!(a_build_of_many_tiny_files_fits_a_small_run);
async fn a_build_of_many_tiny_files_fits_a_small_run(site: Site) {
    let mut submission = project("head -c 20000 /dev/zero | split -b 1 -a 4", "echo ran");
    submission["memory_limit"] = 8000.into();
    let result = start(site).await.gavel.run(submission).await;
    assert_eq!(result["stdout"], "ran\n", "{}", result["message"]);
}

at_every_site!(hostile_archives_are_refused);
async fn hostile_archives_are_refused(site: Site) {
    let arena = start(site).await;
    let outside = arena.gavel.setup.folder().join("outside");
    let outside = outside.to_str().unwrap();
    let submit = async |archive: String| {
        let submission =
            json!({ "language_id": 46, "source_code": "cat a/b", "additional_files": archive });
        arena.gavel.post("/submissions?wait=true", &submission).await
    };
    assert_eq!(submit(zip(&[("a/b", b"fine")])).await.expect(201)["stdout"], "fine");

    for archive in [
        zip(&[(&format!("../../../..{outside}"), b"x")]),
        zip(&[(&format!("a\\..\\..\\..{outside}"), b"x")]),
        zip(&[(outside, b"x")]),
        zip_with(|zip| zip.add_symlink("a", outside, SimpleFileOptions::default()).unwrap()),
        zip(&[("bomb", &vec![0; 12 << 20])]),
    ] {
        assert!(submit(archive).await.expect(422)["additional_files"].is_array());
    }
    assert!(!fs::exists(outside).unwrap());
}
