//! A run sees nothing of the applications and settings that a host keeps under `/usr`.

use std::fs;

use serde_json::json;

use crate::arena::Site;
use crate::at_every_site;
use crate::support::Client;

/// A language whose toolchain has a folder and a file within `/usr/src`.
const LANGUAGE: &str = r#"
name = "Tooled"
ids = [{ id = 2001 }]
source_file = "script.sh"

[recipe]
hello = "echo hello, world"

[recipe.toolchain]
programs = ["bash"]
folders = ["/usr/src/tools/lib", "/usr/src/tool"]

[recipe.run]
command = ["{program}", "{source}"]
"#;

at_every_site!(only_a_toolchain_shows_in_a_private_folder);
async fn only_a_toolchain_shows_in_a_private_folder(site: Site) {
    let setup = site.setup();
    let languages = setup.folder().join("languages");
    let setup = (setup.set("WORKER_LANGUAGES", "bash tooled"))
        .set("LANGUAGES_DIR", languages.to_str().unwrap());
    for (path, content) in [
        ("languages/tooled.toml", LANGUAGE),
        ("shown/secret", "secret\n"),
        ("shown/tool", "file\n"),
        ("shown/tools/lib/part", "folder\n"),
    ] {
        let path = setup.folder().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    // In a mount namespace of its own, the test's folder stands in for the host's.
    let folders = "/usr/src /usr/local/etc /usr/local/src";
    let mut launch = setup.launch("gavel", &[]);
    let user = launch.user.take().unwrap_or(0);
    let script = format!(
        r#"for folder in {folders}; do mount --bind shown $folder; done
        exec setpriv --reuid {user} --regid {user} --clear-groups "$@""#
    );
    launch.wrapper = ["unshare", "--mount", "sh", "-ec", &script, "sh"].map(String::from).into();
    let mut server = launch.spawn();
    let line = server.wait_for_log("Listening").await;
    let client = Client::new(line.split_whitespace().find(|it| it.starts_with("http://")).unwrap());

    let source = format!(
        "cat /usr/src/tool /usr/src/tools/lib/part; touch /usr/src/new && echo written
        for folder in {folders}; do cat $folder/secret; ls $folder | grep secret; done; echo end"
    );
    for (language, shown) in [(2001, "file\nfolder\nend\n"), (46, "end\n")] {
        let result = client.run(json!({ "language_id": language, "source_code": source })).await;
        assert_eq!(result["stdout"], shown, "{result}");
    }
}
