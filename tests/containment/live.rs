//! What a live run adds: a line to its init, signals from outside, and a library in its box.

use serde_json::json;

use crate::arena::{Arena, Site};
use crate::at_every_site;
use crate::support::{Socket, init};

at_every_site!(a_live_run_keeps_to_itself);
async fn a_live_run_keeps_to_itself(site: Site) {
    let Arena { gavel, .. } = &Arena::start(site).await;

    // It has no descriptor but the one that it opens, and a change to the library is its own.
    let source = r#"exec 7</dev/stdin; [ -s "$LD_PRELOAD" ] && echo library; rm "$LD_PRELOAD"
        for fd in {3..254}; do [ -e /proc/self/fd/$fd ] && echo $fd; done; read -r line <&7
        echo "$line""#;
    let mut bystander = Socket::bash(gavel, source).await;
    bystander.expect("library\n7\n").await;

    // A signal reaches the program's children, and a stopped program goes on when told to.
    let source = "trap 'echo parent' USR1; (trap 'echo child; exit' USR1; echo ready
        while :; do read -rt 0.05; done); read -r; echo $REPLY; read -r";
    let mut socket = Socket::bash(gavel, source).await;
    socket.expect("ready\n").await;
    socket.signal("SIGUSR1").await;
    socket.expect("child\nparent\n").await;
    socket.signal("SIGSTOP").await;
    socket.write("on\n").await;
    socket.signal("SIGCONT").await;
    socket.expect("on\n").await;
    // The init lives to report it.
    socket.signal("SIGKILL").await;
    assert_eq!(socket.rest().await.exit()["signal"], "SIGKILL");

    // The init is not stopped with the program: it still measures, and keeps the limits.
    let fields = json!({ "stats": true, "run_timeout": 1000 });
    let mut stopped = Socket::queue(gavel, &init("bash", "echo ran; cat", fields)).await;
    stopped.signal("SIGSTOP").await;
    stopped.send(json!({ "type": "eof" })).await;
    assert_eq!(stopped.rest().await.exit()["verdict"], "time_limit_exceeded");

    let fields = json!({ "stats": true });
    let source = "printf -v big '%*s' 8000000; while ! read -t 0; do :; done";
    let mut measured = Socket::run(gavel, &init("bash", source, fields)).await;
    loop {
        let stats = measured.next().await;
        assert_eq!(stats["type"], "stats", "{stats}");
        if stats["memory"].as_u64().unwrap() > 7800 && stats["time"] != "0.0" {
            break;
        }
    }
    measured.write("\n").await;
    assert_eq!(measured.rest().await.exit()["verdict"], "accepted");

    bystander.write("untouched\n").await;
    assert_eq!(bystander.rest().await.success(), "untouched\n");
    let next = Socket::bash(gavel, r#"[ -s "$LD_PRELOAD" ]"#).await;
    assert_eq!(next.rest().await.success(), "");
}
