//! Who the images serve, tried in network namespaces that stand for a container and its host.

use std::process::Command;

use crate::support::{Deployment, Setup, output_of};

/// Joins the namespace of process `$1` to this one, and asks its server from two addresses: the
/// bridge's, as the host and sibling containers do, and a neighbour's that the host forwards.
const HOST: &str = r#"
ip link add host0 type veth peer name eth0 netns "$1"
ip address add 172.30.0.1/24 dev host0
ip address add 192.0.2.7/32 dev host0
ip link set host0 up
nsenter --target "$1" --net sh -ec '
    ip address add 172.30.0.2/24 dev eth0
    ip link set eth0 up
    ip route add default via 172.30.0.1'
for request in 172.30.0.1/version 192.0.2.7/version 192.0.2.7/mcp 192.0.2.7/healthz; do
    curl --silent --noproxy '*' --max-time 120 --output /dev/null --write-out '%{http_code} ' \
        --header 'Host: server:2358' --header 'X-Auth-Token: secret' \
        --header 'X-Forwarded-For: 172.30.0.1' \
        --interface "${request%/*}" "http://172.30.0.2:2358/${request#*/}"
done
"#;

/// Gives the settings that every image has in its environment.
fn image() -> Setup {
    let dockerfile = include_str!("../../deploy/docker/Dockerfile");
    let (base, _) = dockerfile.split_once("FROM base").unwrap();
    let lines = base.lines().filter_map(|line| line.strip_prefix("ENV "));
    let settings = lines.flat_map(str::split_whitespace).map(|it| it.split_once('=').unwrap());
    let setup = Setup::new(Deployment::Single).wrapper(&["unshare", "--map-root-user", "--net"]);
    let settings = settings.filter(|(key, _)| *key != "DATA_DIR");
    settings.fold(setup.set("COUNT", "0"), |setup, (key, value)| setup.set(key, value))
}

#[tokio::test]
#[ignore = "needs user and network namespaces, ip and curl"]
async fn with_no_api_key_an_image_serves_only_its_own_networks() {
    for (key, value, statuses) in [
        ("AUTHN_TOKEN", "", "200 403 403 200"),
        ("ALLOW_ORIGIN", "*", "200 403 403 200"),
        ("ALLOW_IP", "192.0.2.7", "403 200 405 200"),
        ("TRUSTED_PROXIES", "192.0.2.7", "200 200 405 200"),
        ("AUTHN_TOKEN", "secret", "200 200 405 200"),
    ] {
        let setup = image().set(key, value);
        let mut server = setup.launch("gavel", &[]).spawn();
        server.wait_for_log("Listening").await;
        let id = server.id().to_string();
        let mut host = Command::new("nsenter");
        host.args(["--target", &id, "--user", "--preserve-credentials", "unshare", "--net"]);
        host.args(["sh", "-ec", &format!("PATH=$PATH:/usr/sbin{HOST}"), "host", &id]);
        assert_eq!(output_of(&mut host).trim(), statuses, "{key}={value}");
    }
}
