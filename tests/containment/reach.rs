//! A run can touch nothing of the host, the worker or another run.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::path::Path;

use base64::prelude::*;
use serde_json::json;

use crate::arena::{Arena, PROBES, Site, Unguarded, open_to_all, run};
use crate::support::eventually;
use crate::{at_every_site, host, peers};

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

at_every_site!(no_socket_of_the_host_answers, and_ahead);
async fn no_socket_of_the_host_answers(site: Site) {
    let arena = Arena::start(site).await;
    let tcp = peers::tcp(TcpListener::bind("127.0.0.1:0").unwrap());
    let udp = peers::udp(UdpSocket::bind("127.0.0.1:0").unwrap(), <[u8]>::to_vec);
    let name = host::marker();
    peers::unix(UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap());
    let [stream, datagram] =
        ["stream", "datagram"].map(|name| arena.gavel.setup.folder().join(name));
    peers::unix(UnixListener::bind(&stream).unwrap());
    let _receiver = UnixDatagram::bind(&datagram).unwrap();
    [&stream, &datagram].into_iter().for_each(|path| open_to_all(path));

    for words in [
        &["tcp", "127.0.0.1", &tcp][..],
        &["udp", "127.0.0.1", &udp],
        &["see_listener", &format!("0100007F:{:04X}", tcp.parse::<u16>().unwrap())],
        &["abstract_socket", &name],
        &["path_socket", text(&stream)],
        &["datagram_through_a_pair", text(&datagram)],
    ] {
        arena.check(words, &json!({})).await;
    }
}

at_every_site!(host_files_and_the_worker_are_out_of_reach, and_ahead);
async fn host_files_and_the_worker_are_out_of_reach(site: Site) {
    // The shell leaves a descriptor open across `exec`, as careless launchers do.
    let leaky = ["sh", "-c", r#"exec "$@" 7</dev/null"#, "sh"];
    let setup = site
        .setup()
        .set("CALLBACKS_SECRET", "whsec_aGFsZmFuZGhhbGZhbmRoYWxmYW5kaGFsZg==")
        .wrapper(&leaky);
    let (settings, data) = (setup.folder().join("judge0.conf"), setup.folder().join("data"));
    let host_file = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    fs::write(&host_file, "the host's").unwrap();
    fs::write(&settings, "AUTHZ_TOKEN=secret\n").unwrap();
    let arena = Arena::with(site, setup).await;
    let database = fs::read_dir(&data)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .max_by_key(|path| path.metadata().unwrap().len())
        .unwrap();
    [host_file.path(), &settings, &data, &database].into_iter().for_each(open_to_all);
    let (host_file, worker) = (text(host_file.path()), arena.gavel.server.id().to_string());
    let of_worker = |name| format!("/proc/{worker}/{name}");

    for words in [
        ["read_file", host_file],
        ["write_file", host_file],
        ["truncate_file", host_file],
        ["hard_link", host_file],
        ["see_file", host_file],
        ["truncate_on_opening", host_file],
        ["read_file", text(&settings)],
        ["list_folder", text(&data)],
        ["read_file", text(&database)],
        ["read_file", "/proc/cmdline"],
        ["read_file", &of_worker("environ")],
        ["read_file", &of_worker("cmdline")],
        ["list_folder", &of_worker("fd")],
        ["signal_process", &worker],
        ["see_process", &worker],
    ] {
        arena.check(&words, &json!({})).await;
    }

    // Where there is a pid namespace, this is the run's own init.
    for words in [["read_file", "/proc/1/maps"], ["list_folder", "/proc/1/root/"]] {
        assert!(arena.probe(&words, &json!({})).await.was_refused(), "{words:?}");
    }

    let unguarded = Unguarded::new();
    let mut leaking = unguarded.command(leaky[0]);
    assert!(
        run(leaking.args(&leaky[1..]).arg(&*PROBES).arg("inherited_descriptor"))
            .contains("got through")
    );
    assert!(arena.probe(&["inherited_descriptor"], &json!({})).await.was_refused());
}

at_every_site!(another_run_is_out_of_reach, and_ahead);
async fn another_run_is_out_of_reach(site: Site) {
    let arena = Arena::start(site).await;
    let marker = host::marker();
    arena.gavel.submit(site.submission(&["linger", &marker], &json!({}))).await;
    let other = eventually("the other run to make its file", async || {
        host::processes_marked(&marker).pop().filter(|pid| {
            fs::read(format!("/proc/{pid}/cwd/mine")).is_ok_and(|file| !file.is_empty())
        })
    })
    .await;
    let of_other = |name| format!("/proc/{other}/{name}");

    for words in [
        ["read_file", &of_other("cwd/mine")],
        ["read_file", &of_other("cmdline")],
        ["signal_process", &other.to_string()],
        ["see_process", &other.to_string()],
    ] {
        arena.check(&words, &json!({})).await;
    }
    // By the path that the other run knows it by.
    let known_as = fs::read_link(of_other("cwd")).unwrap().join("mine");
    assert!(arena.probe(&["read_file", text(&known_as)], &json!({})).await.was_refused());
}

at_every_site!(expected_output_and_settings_are_nowhere_to_be_found, and_ahead);
async fn expected_output_and_settings_are_nowhere_to_be_found(site: Site) {
    let arena = Arena::with(site, site.setup().set("AUTHZ_TOKEN", "well-kept")).await;
    let (words, secret) = (["find_text", "well-", "kept"], BASE64_STANDARD.encode("well-kept"));

    // What the program is meant to have, it does find.
    assert!(arena.probe(&words, &json!({ "stdin": secret })).await.got_through());
    assert!(arena.probe(&words, &json!({ "expected_output": secret })).await.was_refused());
}

at_every_site!(standard_input_cannot_be_changed, and_ahead);
async fn standard_input_cannot_be_changed(site: Site) {
    let unguarded = Unguarded::new();
    let mut with_a_file = unguarded.command(&*PROBES);
    with_a_file.arg("change_standard_input").stdin(tempfile::tempfile().unwrap());
    assert!(run(&mut with_a_file).contains("got through"));

    let arena = Arena::start(site).await;
    assert!(
        arena.probe(&["change_standard_input"], &json!({ "stdin": "aGk=" })).await.was_refused()
    );
}

at_every_site!(a_settings_file_in_a_system_folder_stays_secret);
async fn a_settings_file_in_a_system_folder_stays_secret(site: Site) {
    // In a mount namespace of its own, the test's folder stands at /usr/local/share.
    let setup = site.setup();
    let shown = setup.folder().join("shown");
    fs::create_dir(&shown).unwrap();
    for name in ["judge0.conf", "harmless"] {
        fs::write(shown.join(name), "AUTHZ_TOKEN=secret\n").unwrap();
    }
    let mut launch = setup.launch("gavel", &["serve", "--config", "/usr/local/share/judge0.conf"]);
    let user = launch.user.take().unwrap_or(0);
    let script = format!(
        r#"mount --bind shown /usr/local/share && exec setpriv --reuid {user} --regid {user} --clear-groups "$@""#
    );
    launch.wrapper = ["unshare", "--mount", "sh", "-c", &script, "sh"].map(String::from).into();
    let mut server = launch.spawn();

    if site == Site::LandlockAsRoot {
        assert!(!server.exit().await.success());
        assert!(server.log().contains("chmod o= /usr/local/share/judge0.conf"), "{}", server.log());
        return;
    }
    let line = server.wait_for_log("Listening").await;
    let client = crate::support::Client::new(
        line.split_whitespace().find(|word| word.starts_with("http://")).unwrap(),
    );
    let read_both = json!({ "language_id": 46, "source_code": "cd /usr/local/share; cat harmless judge0.conf" });
    assert_eq!(client.run(read_both.clone()).await["stdout"], "AUTHZ_TOKEN=secret\n");

    // Editors save by renaming, which takes away a mount on the old file.
    fs::write(shown.join("edited"), "AUTHZ_TOKEN=newer\n").unwrap();
    fs::rename(shown.join("edited"), shown.join("judge0.conf")).unwrap();
    assert_eq!(client.run(read_both).await["stdout"], "AUTHZ_TOKEN=secret\n");
}
