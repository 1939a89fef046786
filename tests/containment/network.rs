//! `enable_network`, between network namespaces that the test makes and nothing else is in.
//!
//! ```text
//! the worker's: 198.51.100.1, loopback ──veth── outside: 198.51.100.2, and private addresses
//! ```

use std::fs::{self, File};
use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::arena::{Arena, Site, Unguarded, run};
use crate::support::eventually;
use crate::{at_every_site, host, peers};

const INSIDE: &str = "GAVEL_TEST_IN_OWN_NETWORK";
const WORKER: &str = "198.51.100.1";
const PUBLIC: &str = "198.51.100.2";
const LISTED: &str = "10.7.0.2";
const PRIVATE: [&str; 5] = ["10.9.0.2", "172.16.0.2", "192.168.0.2", "100.64.0.2", "169.254.9.2"];
/// On loopback, like systemd's.
const NAME_SERVER: &str = "127.0.0.53";

const WIRING: &str = r#"
    mount -t tmpfs run /run
    ip netns add outside
    ip link add eth0 type veth peer name eth0 netns outside
    ip link set lo up; ip link set eth0 up
    ip address add 198.51.100.1/24 dev eth0
    ip route add default via 198.51.100.2
    ip -n outside link set lo up; ip -n outside link set eth0 up
    ip -n outside address add 198.51.100.2/24 dev eth0
    for address; do ip -n outside address add "$address/32" dev eth0; done
    echo 'nameserver 127.0.0.53' > /run/resolv.conf
    resolver=$(realpath -m /etc/resolv.conf)
    case $resolver in /run/*) mkdir -p "${resolver%/*}"; touch "$resolver" ;; esac
    mount --bind /run/resolv.conf "$resolver"
    # As udev has it, for an ordinary user.
    mknod -m 666 /run/tun c 10 200; mount --bind /run/tun /dev/net/tun
"#;

/// Runs the current test again in network and mount namespaces of its own. Says whether this is
/// that second run.
fn is_in_own_network() -> bool {
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let mut again = Command::new("unshare");
    again.args(["--net", "--mount"]).arg(std::env::current_exe().unwrap());
    again.args(["--include-ignored", "--exact", std::thread::current().name().unwrap()]);
    let output =
        again.env(INSIDE, "1").env("GAVEL_TEST_PROBES", &*crate::arena::PROBES).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}

/// Makes a socket in the outside namespace.
fn outside<T: Send>(make: impl FnOnce() -> T + Send) -> T {
    let enter_and_make = || {
        let namespace = File::open("/run/netns/outside").unwrap();
        rustix::thread::move_into_link_name_space(namespace.as_fd(), None).unwrap();
        make()
    };
    std::thread::scope(|scope| scope.spawn(enter_and_make).join().unwrap())
}

/// Gives every name the outside's public address, and no IPv6 address.
fn dns_answer(query: &[u8]) -> Vec<u8> {
    let question_end = 12 + query[12..].iter().position(|&byte| byte == 0).unwrap() + 5;
    let wants_ipv4 = query[question_end - 3] == 1;
    let header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, wants_ipv4.into(), 0, 0, 0, 0];
    let record: &[u8] =
        if wants_ipv4 { &[0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 198, 51, 100, 2] } else { &[] };
    [&header, &query[12..question_end], record].concat()
}

at_every_site!(only_the_outside_is_reached, cgroup_as_root: CgroupAsRoot, rootless_as_user: RootlessAsUser);
async fn only_the_outside_is_reached(site: Site) {
    if !is_in_own_network() {
        return;
    }
    run(Command::new("sh").args(["-ec", WIRING, "sh", LISTED]).args(PRIVATE));
    let tcp = peers::tcp(outside(|| TcpListener::bind("0.0.0.0:0").unwrap()));
    let udp =
        |address| peers::udp(outside(|| UdpSocket::bind((address, 0)).unwrap()), <[u8]>::to_vec);
    let on_worker = peers::tcp(TcpListener::bind("0.0.0.0:0").unwrap());
    peers::udp(UdpSocket::bind((NAME_SERVER, 53)).unwrap(), dns_answer);
    // In a range that the operator lists, and still out of reach.
    let mut redis = Command::new("redis-server");
    redis.args(["--bind", LISTED, "--protected-mode", "no", "--save", ""]).stdout(Stdio::null());
    let _redis = Stopped(outside(|| redis.spawn().unwrap()));

    let setup =
        site.setup().set("ALLOW_ENABLE_NETWORK", "true").set("NETWORK_ALLOW_RANGES", "10.7.0.0/16");
    let arena = Arena::with(site, setup.set("REDIS_URL", format!("redis://{LISTED}"))).await;
    let online = json!({ "enable_network": true });

    for words in [["tcp", PUBLIC, &tcp], ["udp", PUBLIC, &udp(PUBLIC)], ["tcp", LISTED, &tcp]] {
        let attempt = arena.probe(&words, &online).await;
        assert!(attempt.got_through(), "{words:?}: {attempt}");
        arena.check(&words, &json!({})).await;
    }
    let mut closed = vec![
        ["tcp", "127.0.0.1", &on_worker].map(String::from),
        ["tcp", WORKER, &on_worker].map(String::from),
        ["tcp", LISTED, "6379"].map(String::from),
        ["udp", PRIVATE[0], &udp(PRIVATE[0])].map(String::from),
    ];
    closed.extend(PRIVATE.map(|address| ["tcp", address, &tcp].map(String::from)));
    for words in &closed {
        arena.check(&words.each_ref().map(String::as_str), &online).await;
    }
    // A socket that is bound to the device passes the rules of its own namespace.
    for [probe, address, port] in &closed[1..4] {
        assert!(
            arena.probe(&[probe, address, port, "eth0"], &online).await.was_refused(),
            "{address}"
        );
    }
    assert!(arena.probe(&["tcp", PUBLIC, &tcp, "eth0"], &online).await.got_through());
    // The addresses that stand for the router and the resolver lead nowhere else.
    for address in ["169.254.77.1", "169.254.78.1"] {
        assert!(
            arena.probe(&["tcp", address, &on_worker], &online).await.was_refused(),
            "{address}"
        );
    }

    let look_up = async |network| {
        let submission = json!({ "language_id": 46, "source_code": "getent hosts outside.test", "enable_network": network });
        arena.gavel.run(submission).await["stdout"].to_string().contains(PUBLIC)
    };
    assert!(look_up(true).await);
    assert!(!look_up(false).await);

    let helpers = || {
        let names = host::family(arena.gavel.server.id())
            .into_iter()
            .map(|pid| fs::read(format!("/proc/{pid}/cmdline")));
        names.flatten().filter(|name| !name.starts_with(b"gavel-slot")).count()
    };
    eventually("every router to end", async || (helpers() == 1).then_some(())).await;
}

#[tokio::test]
#[ignore = "needs root and a C compiler"]
async fn the_landlock_level_has_no_network_and_no_dns() {
    if !is_in_own_network() {
        return;
    }
    let site = Site::LandlockAsRoot;
    let mut refused = site.setup().set("ALLOW_ENABLE_NETWORK", "true");
    let mut server = refused.launch("gavel", &[]).spawn();
    assert!(
        !server.exit().await.success() && server.log().contains("ALLOW_ENABLE_NETWORK=false"),
        "{}",
        server.log()
    );

    run(Command::new("sh").args(["-ec", WIRING]));
    peers::udp(UdpSocket::bind((NAME_SERVER, 53)).unwrap(), dns_answer);
    assert!(
        run(Unguarded::new().command("getent").args(["hosts", "outside.test"])).contains(PUBLIC)
    );
    refused = refused.set("ALLOW_ENABLE_NETWORK", "false");
    let arena = Arena::with(site, refused).await;
    let result = arena
        .gavel
        .run(json!({ "language_id": 46, "source_code": "getent hosts outside.test" }))
        .await;
    assert_eq!(result["exit_code"], 2, "{result}");
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_host_with_no_tun_device_is_refused_at_start() {
    let hide = r#"mount -t tmpfs none /dev/net && exec "$@""#;
    let setup = Site::CgroupAsRoot.setup().set("ALLOW_ENABLE_NETWORK", "true");
    let setup = setup.wrapper(&["unshare", "--mount", "sh", "-c", hide, "sh"]);
    let mut server = setup.launch("gavel", &[]).spawn();
    assert!(!server.exit().await.success());
    assert!(server.log().contains("there is no /dev/net/tun"), "{}", server.log());
}

struct Stopped(std::process::Child);

impl Drop for Stopped {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
