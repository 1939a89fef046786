//! `gavel run`, here and on a server.

use std::fs;
use std::io::{Read, Write};
use std::process::{Child, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::sleeper::Sleeper;
use crate::support::{Deployment, Setup};

struct User(Setup, Vec<String>);

impl User {
    fn start(&self, file: &str, source: &str, words: &[&str]) -> Child {
        fs::write(self.0.folder().join(file), source).unwrap();
        let mut command = self.0.launch("gavel", &["run", file]).command();
        command.args(&self.1).args(words);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Gives its standard output.
    fn expect(&self, file: &str, source: &str, words: &[&str], code: i32, said: &str) -> Vec<u8> {
        ended(self.start(file, source, words), code, said)
    }

    fn tells_each_ending_apart(&self) {
        fs::write(self.0.folder().join("answer"), "42\n").unwrap();
        let (expect, hog) = (["--expect", "answer"], "x=a; while :; do x=$x$x; done");
        assert_eq!(self.expect("a.sh", "echo 42", &expect, 0, "accepted ("), b"42\n");
        self.expect("a.sh", "echo 41", &expect, 121, "wrong answer: ");
        self.expect("a.sh", "echo oops >&2; exit 7", &expect, 7, "oops\nruntime error");
        self.expect("a.sh", "kill -SEGV $$", &[], 139, "runtime error");
        self.expect("a.sh", "sleep 99", &["--wall-time-limit", "0.1"], 124, "time limit");
        self.expect("a.sh", "while :; do :; done", &["--time-limit", "0.1"], 124, "time limit");
        self.expect("a.sh", hog, &["--memory-limit", "16"], 123, "memory limit");
        assert_eq!(self.expect("a.c", "nonsense", &[], 122, "compile error"), b"");
        self.expect("a.c", "int main() { return __OPTIMIZE__; }", &[], 1, "runtime error");
        self.expect("a.unknown", "", &[], 125, "use --language");

        let words = ["--json", "--language", "bash", "--", "it's *", ""];
        let printed = self.expect("a", r#"printf '[%s]' "$@"; exit 3"#, &words, 3, "");
        let result: Value = serde_json::from_slice(&printed).unwrap();
        let told = json!([result["verdict"], result["exit_code"], result["stdout"]]);
        assert_eq!(told, json!(["runtime_error", 3, "[it's *][]"]));
    }

    fn answers_a_prompt(&self, answer: &[u8]) {
        let mut child = self.start("a.sh", "printf 'Name: '; cat", &[]);
        let mut prompt = [0; 6];
        child.stdout.as_mut().unwrap().read_exact(&mut prompt).unwrap();
        assert_eq!(&prompt, b"Name: ");
        let (mut stdin, typed) = (child.stdin.take().unwrap(), answer.to_vec());
        std::thread::spawn(move || stdin.write_all(&typed));
        assert!(ended(child, 0, "accepted") == answer);
    }

    fn passes_compiler_options(&self, refusal: &str) {
        let options = ["--compiler-options", "-DCODE='4 + 5'"];
        self.expect("a.c", "int main() { return CODE; }", &options, 9, "runtime error");
        self.expect("a.sh", ":", &options, 125, refusal);
    }

    async fn stops_a_run(&self) {
        let sleeper = Sleeper::new();
        let child = self.start("a.sh", &sleeper.code(), &[]);
        sleeper.started().await;
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        ended(child, 130, "cancelled");
        sleeper.stopped().await;
    }
}

fn ended(child: Child, code: i32, said: &str) -> Vec<u8> {
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&stderr);
    assert!(status.code() == Some(code) && stderr.contains(said), "{status}, not {code}: {stderr}");
    stdout
}

#[tokio::test]
#[ignore = "needs gcc"]
async fn a_file_runs_here() {
    let user = User(Setup::new(Deployment::Single), Vec::new());
    // It would stop any command that read it.
    fs::write(user.0.folder().join("judge0.conf"), "SANDBOX=nonsense").unwrap();
    user.tells_each_ending_apart();
    user.answers_a_prompt(&b"\xff\0\r\n".repeat(600_000));
    user.stops_a_run().await;
    user.passes_compiler_options("takes no compiler options");
}

#[tokio::test]
#[ignore = "needs gcc"]
async fn a_file_runs_on_a_server() {
    let gavel = Setup::new(Deployment::Single).set("AUTHN_TOKEN", "secret").start().await;
    let server = vec![format!("--server=http://{}", gavel.address())];
    let user = User(Setup::new(Deployment::Single).set("AUTHN_TOKEN", "secret"), server.clone());
    user.tells_each_ending_apart();
    user.answers_a_prompt("日本".repeat(50_000).as_bytes());
    user.stops_a_run().await;
    user.passes_compiler_options("only allowed for compiled languages");
    let built = ended(user.start("A.java", "class A { ? }", &["--json"]), 122, "");
    let result: serde_json::Value = serde_json::from_slice(&built).unwrap();
    assert!(result["compile_output"].as_str().unwrap().contains("error"), "{result}");
    let mut dump = user.start("a.sh", "od -An -tx1", &[]);
    dump.stdin.take().unwrap().write_all(b"\xff\0\r\n\xe6").unwrap();
    assert_eq!(ended(dump, 0, "accepted"), b" ff 00 0d 0a e6\n");
    user.expect("a.sh", ":", &["--time-limit", "999"], 125, "cannot exceed");
    User(Setup::new(Deployment::Single), server).expect("a.sh", ":", &[], 125, "set AUTHN_TOKEN");
}

#[tokio::test]
async fn an_answer_that_a_server_cannot_carry_is_refused() {
    let server = Setup::new(Deployment::Single).set("COUNT", "0").set("MAX_WAIT_TIME", "0.1");
    let server = server.start_cold().await;
    let user = User(Setup::new(Deployment::Single), vec!["--server".into(), server.url.clone()]);
    for answer in [&b"\xe9"[..], "\u{fffd}".as_bytes()] {
        fs::write(user.0.folder().join("answer"), answer).unwrap();
        user.expect("a.sh", r"printf '\xe9'", &["--expect", "answer"], 125, "must be UTF-8");
    }
}
