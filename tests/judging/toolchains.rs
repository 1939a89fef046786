//! Finding toolchains, in home folders laid out as version managers lay them out.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::common::*;
use crate::support::{Client, Setup};

const PYENV_PYTHON: &str = ".pyenv/versions/3.99.1/bin/python3";

/// A home folder that only its owner may enter, with a secret in it.
struct Home(PathBuf);

impl Home {
    /// A server that has this home, and `bin` within it as its whole `PATH`.
    fn with_server(language: u32, bin: &str) -> (Self, Setup) {
        let setup = setup(&[language]);
        let home = Self(setup.folder().join("home"));
        home.write("secret", "");
        fs::set_permissions(&home.0, fs::Permissions::from_mode(0o700)).unwrap();
        let setup = setup.set("HOME", home.0.to_str().unwrap());
        let path = home.0.join(bin);
        (home, setup.set("PATH", path.to_str().unwrap()))
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// The system's Python under another version. A file `broken` in its prefix makes it fail.
    fn install_python(&self, name: &str, version: &str) {
        let script = format!(
            r#"#!/bin/sh
            case $1 in
                --version) echo Python {version} ;;
                -ISc) echo "$0" ;;
                *) test -e "${{0%/bin/*}}/broken" && echo libpython is missing >&2 && exit 1
                   exec /usr/bin/python3 "$@" ;;
            esac"#
        );
        self.write(name, script);
    }

    /// A shim that reads the home folder to choose a version, and stalls while `hold` exists.
    fn install_pyenv(&self) {
        self.install_python(PYENV_PYTHON, "3.99.1");
        self.write(".pyenv/version", "3.99.1\n");
        let shim = r#"#!/bin/sh
            while test -e ~/hold; do /bin/sleep 0.05; done
            read -r version < ~/.pyenv/version
            exec ~/.pyenv/versions/"$version"/bin/python3 "$@""#;
        self.write(".pyenv/shims/python3", shim);
    }

    /// Checks that a Python program sees this one file in the home folder.
    async fn shows_only(&self, gavel: &Client, name: &str) {
        let source = format!(
            "import os\nfor top, _, names in os.walk({:?}):\n  for name in names: print(top + '/' + name)",
            self.0
        );
        program(PYTHON, &source).prints(gavel, &format!("{}\n", self.0.join(name).display())).await;
    }
}

async fn listed(gavel: &Client) -> Vec<String> {
    let languages = gavel.get("/languages").await.expect(200);
    let names = languages.as_array().unwrap().iter().map(|language| text(language, "name"));
    let mut names: Vec<_> = names.map(str::to_owned).collect();
    // A language may have several ids.
    names.dedup();
    names
}

fn ask(program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    let output = command.args(arguments).current_dir("/").env_remove("RUSTUP_TOOLCHAIN").output();
    String::from_utf8(output.unwrap().stdout).unwrap().trim().to_owned()
}

fn system_python() -> String {
    format!("Python ({})", ask("/usr/bin/python3", &["-V"]).trim_start_matches("Python "))
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_pyenv_shim_leads_to_its_prefix_and_nothing_else_is_shown() {
    let (home, setup) = Home::with_server(PYTHON, ".pyenv/shims");
    home.install_pyenv();
    home.install_python(".pyenv/versions/3.98.0/bin/python3", "3.98.0");
    let gavel = setup.start().await;
    assert_eq!(listed(&gavel).await, ["Python (3.99.1)"]);
    home.shows_only(&gavel, PYENV_PYTHON).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_mise_shim_is_a_link_to_the_manager_itself() {
    let (home, setup) = Home::with_server(PYTHON, ".local/share/mise/shims");
    let python = ".local/share/mise/installs/python/3.99.2/bin/python3";
    home.install_python(python, "3.99.2");
    let manager =
        "#!/bin/sh\nexec ~/.local/share/mise/installs/python/3.99.2/bin/\"${0##*/}\" \"$@\"";
    let shims = home.0.join(".local/share/mise/shims");
    fs::create_dir(&shims).unwrap();
    symlink(home.write(".local/bin/mise", manager), shims.join("python3")).unwrap();
    let gavel = setup.start().await;
    assert_eq!(listed(&gavel).await, ["Python (3.99.2)"]);
    home.shows_only(&gavel, python).await;
}

#[test]
#[ignore = "needs a sandbox"]
fn a_command_tries_again_a_toolchain_that_failed_before() {
    let (home, setup) = Home::with_server(2000, "own/bin");
    let language = r#"
        name = "Own"
        ids = [{ id = 2000 }]
        source_file = "script.own"
        extensions = ["own"]
        recipe.hello = "echo hello, world"
        recipe.toolchain.programs = ["own"]
        recipe.run.command = ["{program}", "{source}"]"#;
    home.write("languages/own.toml", language);
    let script = home.write("script.own", "true");
    let setup = setup.set("LANGUAGES_DIR", home.0.join("languages").to_str().unwrap());
    for (body, works) in [("exit 1", false), ("exec /bin/sh \"$1\"", true)] {
        home.write("own/bin/own", format!("#!/bin/sh\n{body}"));
        let mut command = setup.launch("gavel", &["run", script.to_str().unwrap()]).command();
        let output = command.current_dir("/").output().unwrap();
        assert_eq!(output.status.success(), works, "{output:?}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_prefix_that_is_a_home_folder_is_not_shown() {
    for bin in ["bin", ".local/bin"] {
        let (home, setup) = Home::with_server(PYTHON, bin);
        let python = format!("{bin}/python3");
        home.install_python(&python, "3.99.3");
        home.write(".local/share/keyring", "");
        let gavel = setup.start().await;
        home.shows_only(&gavel, &python).await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and Node.js"]
async fn nvms_node_runs_from_its_prefix() {
    let bin = ".nvm/versions/node/v99/bin";
    let (home, setup) = Home::with_server(JAVASCRIPT, bin);
    let node = fs::read(ask("node", &["-p", "process.execPath"])).unwrap();
    let node = home.write(&format!("{bin}/node"), node);
    let gavel = setup.start().await;
    let source = format!("console.log(process.execPath, require('fs').readdirSync({:?}))", home.0);
    let expected = format!("{} [ '.nvm' ]\n", node.display());
    program(JAVASCRIPT, &source).prints(&gavel, &expected).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and rustc"]
async fn rustc_is_the_one_that_rustup_would_run() {
    let gavel = serve(&[RUST, MULTI_FILE]).await;
    let version = ask("rustc", &["-V"]).split(' ').nth(1).unwrap().to_owned();
    assert!(listed(&gavel).await.contains(&format!("Rust ({version})")));

    let real = Path::new(&ask("rustc", &["--print", "sysroot"])).join("bin/rustc");
    let cargo_home = std::env::home_dir().unwrap().join(".cargo");
    let script = format!("command -v rustc; test ! -e {cargo_home:?}");
    multi_file(&[("run", &script)]).prints(&gavel, &format!("{}\n", real.display())).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_toolchain_that_fails_gives_way_to_the_next() {
    let (home, setup) = Home::with_server(PYTHON, ".pyenv/shims");
    home.install_pyenv();
    home.write(".pyenv/versions/3.99.1/broken", "");
    let mut gavel = setup.start_cold().await;
    program(PYTHON, "print(1)").prints(&gavel, "1\n").await;
    assert!(
        gavel.server.wait_for_log("failed its hello world").await.contains("libpython is missing")
    );
    gavel.warm().await;
    assert_eq!(listed(&gavel).await, [system_python()]);
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_slow_trial_delays_no_other_language() {
    let (home, setup) = Home::with_server(PYTHON, "slow/bin");
    // Bash is tried before Python, and this one stalls for as long as `hold` exists.
    let bash = r#"#!/bin/sh
        while test "$1" = script.sh -a -e "${0%/*}/hold"; do /bin/sleep 0.05; done
        exec /bin/bash "$@""#;
    home.write("slow/bin/bash", bash);
    let hold = home.write("slow/bin/hold", "");
    let mut gavel = setup.set("WORKER_LANGUAGES", "bash python").start_cold().await;
    program(PYTHON, "print(1)").prints(&gavel, "1\n").await;
    assert_eq!(gavel.get("/readyz?warm=true").await.status, 503);

    fs::remove_file(hold).unwrap();
    gavel.warm().await;
    assert!(!gavel.server.log().contains("failed its hello world"));
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_shim_that_leads_nowhere_is_passed_over() {
    let (home, setup) = Home::with_server(PYTHON, ".pyenv/shims");
    home.install_pyenv();
    home.write(".pyenv/version", "3.0.0\n");
    assert_eq!(listed(&*setup.start().await).await, [system_python()]);
}

#[tokio::test]
#[ignore = "needs a sandbox, root, unshare and gcc"]
async fn a_language_with_no_working_toolchain_is_withdrawn_until_it_is_mended() {
    // The server alone sees a system with a compiler but no headers, and with no Go.
    let hide = r#"mount -t tmpfs none /usr/include && mount -t tmpfs none /usr/local &&
        for go in /usr/bin/go /bin/go; do test ! -e $go || mount --bind /dev/null $go; done &&
        exec "$@""#;
    let setup = setup(&[BASH, C, GO]).set("PATH", "/usr/bin:/bin").set("HOME", "/nonexistent");
    let mut gavel = setup.wrapper(&["unshare", "--mount", "sh", "-c", hide, "sh"]).start().await;
    assert!(gavel.server.wait_for_log("withdrawn").await.contains("\"c\""));
    assert_eq!(listed(&gavel).await.len(), 1);
    for language in [C, GO] {
        assert!(
            program(language, "x")
                .refusal(&gavel, "language_id")
                .await
                .contains("gavel languages install")
        );
    }
    program(BASH, "echo 1").prints(&gavel, "1\n").await;

    gavel.server.launch.wrapper.clear();
    gavel.server.launch.settings.insert("WORKER_LANGUAGES".to_owned(), "c".to_owned());
    gavel.restart_server().await;
    gavel.warm().await;
    program(C, "#include <stdio.h>\nint main() {}").gives(&gavel, json!({ "status_id": 3 })).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_restart_waits_for_no_toolchain_yet_notices_a_change() {
    let (home, setup) = Home::with_server(PYTHON, ".pyenv/shims");
    home.install_pyenv();
    let mut gavel = setup.start().await;

    let hold = home.write("hold", "");
    home.install_python(".pyenv/versions/3.99.4/bin/python3", "3.99.4");
    home.write(".pyenv/version", "3.99.4\n");
    gavel.restart_server().await;
    let on = |version| json!({ "status_id": 3, "language_version": version });
    program(PYTHON, "pass").gives(&gavel, on("3.99.1")).await;

    fs::remove_file(hold).unwrap();
    gavel.warm().await;
    program(PYTHON, "pass").gives(&gavel, on("3.99.4")).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, root and /usr/bin/python3"]
async fn findings_hold_for_one_sandbox_level() {
    let (home, setup) = Home::with_server(PYTHON, ".pyenv/shims");
    home.install_pyenv();
    let mut gavel = setup.set("SANDBOX", "cgroup").start().await;

    // Only a new trial can find this out.
    home.write(".pyenv/versions/3.99.1/broken", "");
    for (level, expected) in
        [("cgroup", "Python (3.99.1)".to_owned()), ("rootless", system_python())]
    {
        gavel.server.launch.settings.insert("SANDBOX".to_owned(), level.to_owned());
        gavel.restart_server().await;
        gavel.warm().await;
        assert_eq!(listed(&gavel).await, [expected]);
    }
}
